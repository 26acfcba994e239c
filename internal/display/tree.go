package display

import (
	"cmp"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
)

const childNameLength = 60

// RunName is a root's title, or the start of what a child was asked, since a whole tree shares one title.
func RunName(run domain.Run) string {
	switch {
	case run.Depth() == 0:
		return Gist(run.Title, titleLength)
	case run.Instructions == "":
		return "A child"
	default:
		return "“" + Gist(run.Instructions, childNameLength) + "”"
	}
}

// Chain names runs from a root downwards.
func Chain(runs []domain.Run) string {
	names := make([]string, len(runs))
	for i, run := range runs {
		names[i] = RunName(run)
	}
	return strings.Join(names, " › ")
}

// Authority says what a run may use. A root has all of its Work Item's documents.
func Authority(run domain.Run) string {
	documents := "all documents"
	if run.Depth() > 0 {
		documents = few(run.Contract.Delegation.Documents, "document")
	}
	return few(run.Tools, "tool") + " · " + documents
}

func few[Name ~string](names []Name, noun string) string {
	const most = 6
	switch {
	case len(names) == 0:
		return "no " + noun + "s"
	case len(names) > most:
		return Counted(len(names), noun)
	default:
		return Gist(Listed(names), gistLength)
	}
}

// Reach warns of the tools whose class is read_only only because each call that they lead to is judged for itself.
func Reach(tool domain.ToolName) string {
	return map[domain.ToolName]string{
		domain.ToolDelegate:  "starts children that can use the run's other tools",
		domain.ToolRunScript: "runs code that can use the run's other tools",
	}[tool]
}

// Branch is one line of a drawn tree.
type Branch struct {
	domain.Run
	// Omitted counts its children that are not drawn.
	Omitted int
}

// Outline draws about limit runs of a tree, each below its parent and the oldest first.
// It keeps the one in focus, then those that need the owner, then those nearest to it, each with its ancestors.
func Outline(tree []domain.Run, focus domain.RunID, limit int) (branches []Branch) {
	tree = slices.SortedStableFunc(slices.Values(tree), func(a, b domain.Run) int { return a.CreatedAt.Compare(b.CreatedAt) })
	ranked := slices.SortedStableFunc(slices.Values(tree), func(a, b domain.Run) int {
		return cmp.Or(cmp.Compare(rank(a, focus), rank(b, focus)), cmp.Compare(a.Depth(), b.Depth()))
	})
	kept := map[domain.RunID]bool{}
	for i := 0; i < len(ranked) && len(kept) < limit; i++ {
		for _, id := range append(ranked[i].Chain(), ranked[i].ID) {
			kept[id] = true
		}
	}
	children := map[domain.RunID][]domain.Run{}
	for _, run := range tree {
		children[parentOf(run)] = append(children[parentOf(run)], run)
	}
	var draw func(parent domain.RunID) (omitted int)
	draw = func(parent domain.RunID) (omitted int) {
		for _, run := range children[parent] {
			if !kept[run.ID] {
				omitted++
				continue
			}
			at := len(branches)
			branches = append(branches, Branch{Run: run})
			below := draw(run.ID)
			branches[at].Omitted = below
		}
		return omitted
	}
	draw("")
	return branches
}

func parentOf(run domain.Run) domain.RunID {
	if run.ParentID == nil {
		return ""
	}
	return *run.ParentID
}

func rank(run domain.Run, focus domain.RunID) int {
	needsOwner := slices.Contains([]domain.Reason{domain.WaitApproval, domain.WaitQuestion, domain.WaitHeld, domain.PauseOwner, domain.PauseStepFailed, domain.PauseRestored}, run.Reason)
	own, open := parentOf(run) == focus, !run.Status.Ended()
	return slices.Index([]bool{run.ID == focus, own && open, needsOwner, own && run.Status != domain.RunCompleted, open, own, true}, true)
}
