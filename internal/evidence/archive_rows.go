package evidence

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/countersign/countersign/domain"
)

// place is where a row comes from: an event of a run or, if run is empty, an administrative change.
type place struct {
	run domain.RunID
	seq int
}

func (p place) String() string {
	if p.run == "" {
		return fmt.Sprintf("change %d", p.seq)
	}
	return fmt.Sprintf("event %d of %s", p.seq, p.run)
}

// proven holds the rows that the ledgers and the chain of changes support. An archive must list exactly these.
type proven map[place]domain.AuditRow

func (p proven) add(row domain.AuditRow) { p[place{row.RunID, row.Seq}] = row }

// addTrail checks the chain of changes. An owner's archive has gaps in it, where other people's changes are.
func (p proven) addTrail(manifest AuditManifest, lines []byte) error {
	var last domain.Change
	whole, reached := manifest.Trail != nil, false
	for line := range bytes.Lines(lines) {
		var change domain.Change
		if err := json.Unmarshal(line, &change); err != nil {
			return fmt.Errorf("what follows change %d cannot be read: %w", last.Seq, err)
		}
		switch hash, err := change.Digest(); {
		case err != nil || hash != change.Hash:
			return fmt.Errorf("change %d has been edited: it does not match its hash", change.Seq)
		case change.Seq <= last.Seq || whole && change.Seq != last.Seq+1:
			return fmt.Errorf("change %d is missing or out of order: change %d stands in its place", last.Seq+1, change.Seq)
		case change.Seq == last.Seq+1 && change.PrevHash != last.Hash:
			return fmt.Errorf("change %d does not follow from the one before it", change.Seq)
		}
		if row := (domain.TrailEntry{Change: change}).Row(); manifest.Covers(row) {
			p.add(row)
		}
		last, reached = change, reached || whole && *manifest.Trail == domain.TrailHead{Seq: change.Seq, Hash: change.Hash}
	}
	if whole && !reached {
		return fmt.Errorf("it is cut off: it has %d changes of %d, or ends on another", last.Seq, manifest.Trail.Seq)
	}
	return nil
}

// match checks that the rows are the proven ones, each once.
func (p proven) match(lines []byte) error {
	number := 0
	for line := range bytes.Lines(lines) {
		number++
		var row domain.AuditRow
		if err := json.Unmarshal(line, &row); err != nil {
			return fmt.Errorf("row %d cannot be read: %w", number, err)
		}
		source := place{row.RunID, row.Seq}
		want, found := p[source]
		if !found {
			return fmt.Errorf("row %d is not borne out: %s is absent, is outside the filter, or has a row already", number, source)
		}
		delete(p, source)
		// The server looked these fields up outside the ledger, so only the manifest's signature supports them.
		want.OwnerID, want.Owner = cmp.Or(want.OwnerID, row.OwnerID), cmp.Or(want.Owner, row.Owner)
		if want.Kind == domain.AuditGrant {
			want.Condition, want.Erased = row.Condition, row.Erased
		}
		if field, err := difference(row, want); err != nil {
			return err
		} else if field != "" {
			return fmt.Errorf("row %d is not borne out by %s: its %q differs", number, source, field)
		}
	}
	if len(p) > 0 {
		first := slices.MinFunc(slices.Collect(maps.Values(p)), inAuditOrder)
		return fmt.Errorf("%s fits the filter, and has no row", place{first.RunID, first.Seq})
	}
	return nil
}

// difference names a field in which two rows differ, or returns "".
func difference(a, b domain.AuditRow) (string, error) {
	if reflect.DeepEqual(a, b) {
		return "", nil
	}
	var fields [2]object
	for i, row := range []domain.AuditRow{a, b} {
		text, err := json.Marshal(row)
		if err := errors.Join(err, json.Unmarshal(text, &fields[i])); err != nil {
			return "", err
		}
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(fields[0])), slices.Sorted(maps.Keys(fields[1]))) {
		if !bytes.Equal(fields[0][name], fields[1][name]) {
			return name, nil
		}
	}
	return "", nil
}
