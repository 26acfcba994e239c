package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakemodel"
)

// drop lets go of a file over the page.
func (b *browser) drop(name string) {
	b.t.Helper()
	b.holds(`(files => (files.items.add(new File(["Friday is free."], "` + name + `")), ` +
		`!document.body.dispatchEvent(new DragEvent("drop", {dataTransfer: files, bubbles: true, cancelable: true}))))(new DataTransfer())`)
}

func TestATaskIsDoneWithoutLeavingItsPage(t *testing.T) {
	t.Parallel()
	reply := note("Re: Lunch")
	reply.ReplyToID = "lunch"
	s := newSite(t, setup{script: fakemodel.Turns(
		fakemodel.Reply{Text: "I will read Ada's mail and your diary.", Calls: []fakemodel.Call{
			fakemodel.Use(domain.ToolMailRead, fields{"id": "lunch"}), fakemodel.Use(domain.ToolDocumentRead, fields{"name": "diary.txt"})}},
		fakemodel.Calls(fakemodel.Use(domain.ToolAskOwner, domain.Ask{Question: "Which day suits you?", Choices: []string{"Thursday", "Friday"}})),
		fakemodel.Calls(fakemodel.Use(domain.ToolMailSend, explainedMail{reply, "Ada asked for a day.", "Phone her."}), fakemodel.Use(domain.ToolMailSend, note("A table for two"))),
		says("Two drafts wait for you."), says("I left the table to you."), says("Ada has her answer."), says("Nobody else has written."))})
	s.receive("lunch", letter("ada", "Lunch", "Shall we have lunch this week?"))
	b, key, _ := s.enrolled()
	b.click("Countersign")
	b.holds(`location.pathname === "/"`)
	b.keys("n")
	b.fill("instructions", "Answer ada@example.org about lunch")
	b.drop("diary.txt")
	b.drop("wrong.txt")
	b.holds(`(e => e && (e.click(), true))(document.querySelector("[aria-label='Remove wrong.txt']"))`)
	b.inspect("start-files")
	b.click("Start")
	run := s.shownRun(b, "")
	b.sees("Read 1 mail, read 1 file")
	assert.NotContains(t, b.text(), "wrong.txt")
	b.sees("Which day suits you?")
	b.inspect("task-question")
	b.click("Friday")
	b.sees("Two drafts wait for you.")
	b.counts(".draft", 2)

	// A card asks the mail account, as the approval page does.
	s.receive("later", append([]byte("In-Reply-To: <ada@example.org>\r\nMessage-ID: <later@example.org>\r\n"), letter("bo", "Re: Lunch", "May I come?")...))
	b.holds(`!document.querySelector("[aria-busy=true]") && dispatchEvent(new Event("focus"))`)
	b.holds(`document.querySelector(".draft [role=status] a")?.href.endsWith("/conversation#new")`)
	b.inspect("task-drafts")

	// The keys belong to the card that the visitor is in.
	b.holds(`(e => (e.focus(), true))([...document.querySelectorAll(".draft")].find(e => e.innerText.includes("Re: Lunch")))`)
	b.keys("rBo has written.\t\r")
	b.sees("I left the table to you.")
	b.counts(".draft", 1)
	before := key.touches()
	b.click("Approve and send")
	b.sees("Ada has her answer.")
	assert.Equal(t, before+1, key.touches())
	require.Len(t, s.sent(), 1)
	assert.Equal(t, "A table for two", decode(t, s.sent()[0]).subject)
	assert.Equal(t, "/runs/"+string(run.ID), b.read("location.pathname"))

	b.keys("cAnyone else?\r")
	b.sees("Nobody else has written.")
	assert.Equal(t, "message", b.read("document.activeElement.id"))
	assert.Regexp(t, `(?s)diary.txt.*Which day suits you\?.*Friday.*Bo has written\..*Ada has her answer\..*Anyone else\?.*Nobody else`, b.text())
	b.inspect("task-followed-up")
}

func TestATaskPageMovesOnlyToFollowNewWords(t *testing.T) {
	t.Parallel()
	answer, long := make(chan struct{}), strings.Repeat("One more line.\n\n", 60)
	s := newSite(t, setup{script: fakemodel.Turns(
		fakemodel.Reply{Text: long, Calls: []fakemodel.Call{fakemodel.Use(domain.ToolMailSearch, fields{"query": "lunch"})}},
		fakemodel.Reply{Hold: answer, Calls: []fakemodel.Call{fakemodel.Use(domain.ToolMailSearch, fields{"query": "dinner"})}},
		says(long+"That is all."))})
	b := s.signedIn()
	b.open("/runs/" + string(s.agent().ID))
	b.sees("Searched your mail")
	const toTheEnd = `Math.round(document.documentElement.scrollHeight - innerHeight - scrollY)`
	b.holds(`scrollY > 0 && ` + toTheEnd + ` === 0`)

	// Coming back to the tab refreshes the page.
	b.read(`scrollBy(0, -40); window.left = scrollY; document.addEventListener("refreshed", () => window.refreshed = true); ` +
		`document.dispatchEvent(new Event("visibilitychange")); ""`)
	b.holds("window.refreshed")
	assert.Zero(t, must(evaluate[float64](b, "scrollY - window.left"))(t), "the page moved though nothing was new")

	close(answer)
	b.sees("That is all.")
	b.holds(`scrollY > window.left + innerHeight && ` + toTheEnd + ` === 0`)
}
