package provenance

import (
	"slices"

	"github.com/countersign/countersign/domain"
)

// noteEdit makes what the edit adds the owner's. The rest keeps its trace, since leaving a value in is not vouching for it.
func (t *tracing) noteEdit() {
	before, traces := keysOf(t.Edits.Action), tracesByKey(t.Edits.Provenance)
	for key := range keysOf(t.Action) {
		trace, traced := traces[key]
		switch {
		case !before[key]:
			t.kept[key] = domain.Trace{Origin: domain.OriginOwner, Source: sourceEdit}
		case traced && (trace.Origin != domain.OriginThread || t.editsInPlace()):
			t.kept[key] = trace
		}
	}
}

// editsInPlace reports whether this is an edit that answers the same message as before.
func (t *tracing) editsInPlace() bool {
	return t.Edits != nil && t.Edits.Reply != nil && t.Action.Reply != nil && t.Edits.Reply.ID == t.Action.Reply.ID
}

// keysOf returns an action's recipients and link keys.
func keysOf(action domain.Action) map[string]bool {
	keys := map[string]bool{}
	for _, address := range slices.Concat(action.Recipients, rememberedAddresses(action)) {
		keys[address] = true
	}
	for _, link := range linksIn(wordsOf(action)) {
		keys[linkKey(link)] = true
	}
	return keys
}

func tracesByKey(provenance domain.Provenance) map[string]domain.Trace {
	traces := map[string]domain.Trace{}
	for _, trace := range slices.Concat(provenance.Recipients, provenance.Addresses) {
		traces[trace.Value] = trace
	}
	for _, trace := range provenance.Links {
		traces[linkKey(trace.Value)] = trace
	}
	return traces
}
