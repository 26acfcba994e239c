package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// help is what a command's help says beyond its summary and its flags. docs/reference/commands.md is made from it, where an
// indented paragraph of more becomes a table.
type help struct{ more, example string }

// helps are keyed by the command's path below the root.
var helps = map[string]help{
	"run": {`It needs a running countersign serve. With "-" as the instructions, it reads them from standard input.
Each setting comes from the first of these that gives it: its flag, --profile, the last run of --work-item, the default.

It follows the run as countersign follow does, and has the same exit status.`, `
  countersign run "Reply to the invoice question" --file notes.md
  countersign run "Triage this week's mail" --profile triage --cost-usd 2.50
  countersign run - --detach < task.txt`},

	"follow": {more: `It asks about the proposals and questions of the run and its descendants, with the keys of countersign approve, and shows several
that wait together as countersign review does. It waits out a restart of the server. Ctrl-C leaves the run going.

It exits 0 if the run completed or you left it. If the run pauses, it prints the cause and the command that goes on, and exits 1.`},

	"inbox": {more: `It lists proposals, questions, unknown outcomes, actions that were not carried out or lack an approver, paused runs,
lasting delays and connections to renew, each with its command. It shows the first few of each kind for a root;
name a run, or give --json, to get all.`},

	"approve": {`Enter alone approves nothing, and what you typed before the prompt appeared is dropped. At the prompt:

    y  Approves the digest of exactly what was shown.
    g  Offers a grant for similar ones, to be given with the approval, as --allow does.
    n  Rejects, and asks for a reason.
    e  Edits.
    d  Keeps a mail as a draft.
    m  After an edit, remembers a preference from it.
    s  Leaves it for later. So does the end of input.

The flags that shape a grant go with --allow. At the grant's own prompt:

    t, k, f  Change a mail's recipients, kind and files.
    a        Fixes an argument of another tool.
    u, x, s  Change the uses, the expiry and the scope.
    c        Replaces the condition with CEL.
    y        Approves and gives the grant, both or neither.
    b        Goes back.

If the rules ask for more people, the proposal stays pending, and it still exits 0.`, `
  countersign approve
  countersign approve prp_7x --allow --scope standing --max-uses 20 --yes`},

	"review": {more: `It numbers the pending proposals, and takes:

    all, 1-5,8, all except 3, none  Approves those, each by its row's digest, and asks whether to reject the rest.
    v 7, v 7-9                      Shows rows in full.
    o                               Goes through them one by one.
    mine, not mine                  Answers whether you wrote an uploaded sheet.
    s                               Decides nothing. So does the end of input.

A row with a warning is left out of "all" and of ranges: name it by its own number, as in "all,7". A financial or administrative
proposal is put to you by itself afterwards. If a row is refused, the rest go on and it exits 1. With --json it only lists.`},

	"edit": {more: `An action with a body, such as a mail, opens as headers and that body, and any other as JSON. Repeat To, Cc, Bcc or
Attachments for more than one. An attachment with a / in it is the path of a file to upload. Among the headers,
a line that begins with # is a comment.

If the edit is refused, your text is kept under countersign in your cache folder, and the next edit of that proposal
opens it. Save an empty file to drop it.`},

	"search": {more: `A task must have all the words. Put a phrase in double quotes, inside single ones for the shell. Case and accents are ignored.
Each match has an id for countersign show.`},

	"show": {more: `For a run it gives the status, what was spent, the contract, the steps with their failed attempts, the tree that it is in,
and once it has ended its report. With --json it leaves out the steps. For a proposal it adds the checks and the digest.`},

	"files":     {more: "It replaces no file."},
	"steer":     {more: `With "-" as the message, it reads that from standard input.`},
	"follow-up": {more: "The new run is on the newest revision, under the same contract. It is followed as countersign follow would."},
	"revise": {more: `It keeps whatever you leave out. Each of --file, --own and --shareable replaces the documents of its own sort, and any of the
same name. --accept replaces all acceptance rules; the rule "true" accepts any answer.`},

	"resume":        {more: "If one is refused, the rest go on and it exits 1."},
	"retry":         {more: "Of each account's held actions, one goes as a probe. If a run is refused, the rest go on and it exits 1."},
	"settle":        {more: "Your answer goes on record, and nothing is done again. If one is refused, the rest go on and it exits 1."},
	"look":          {more: "It exits 1 if the look does not get through."},
	"propose-again": {more: "Each needs a new approval, and no grant covers it."},
	"undo":          {more: "That call needs its own approval. It exits 1 if the call is denied, fails or has an unknown outcome."},
	"scheduled":     {more: "The soonest comes first. To withdraw one, reject it."},
	"answer":        {more: "With no text, it asks. A number picks that choice."},

	"routine create": {`Name the task by its Work Item or by one of its runs. The schedule is in words, or is a cron line of five fields,
which may have lists, ranges, steps, names such as MON, and L for a month's last day.`, `
  countersign routine create wrk_5k2m "weekdays at 7:30" --cost-usd 0.50
  countersign routine create run_8d3x "the 1st of each month at 9am" --until 2027-12-31
  countersign routine create wrk_5k2m "*/30 9-17 * * 1-5" --preview`},

	"grant create": {`A grant covers no call that waits already. One for mail needs --to, unless --condition names the recipients.
One for a financial tool needs --max-amount and --max-total.`, `
  countersign grant create mail_send --to ada@example.org --max-uses 10 --until Friday
  countersign grant create mail_send --condition 'recipients == ["ada@example.org"]' --max-uses 5
  countersign grant create refund --max-amount 500 --max-total 5000 --period 1d --holder tok_4f`},

	"memory learn": {more: "With no text, it suggests one and asks."},

	"profile save": {`To remove a setting, give --fresh and all the others. With "-" as the instructions, it reads them from standard input.`, `
  countersign profile save triage "Be brief. Never promise a date." --risk high --cost-usd 2
  countersign profile save triage --regions eu`},

	"eval": {more: `A candidate is a proposal's id, NAME@VERSION, or a YAML or JSON file. Nothing is sent or changed.
It exits 1 if the candidate is worse, or the comparison is inconclusive.`},

	"call": {`The arguments are JSON, or "-" for standard input. A call that needs approval prints its proposal and returns, unless you give
--wait. Repeat it with the same --key to get the outcome. It exits 1 if the call is denied, fails or has an unknown outcome.`, `
  countersign call mail_search '{"query": "invoice"}'
  countersign call refund '{"order": "1042", "cents": 500}' --key refund-1042 --wait`},

	"report": {example: `
  countersign report prp_7x executed '{"refund": "re_81"}'`},

	"audit": {`The oldest comes first. The table shortens long text, while --json and --csv have every field. Rows are printed as they arrive,
so after a failure the output is incomplete. A tool or a name that is not known is an error.

--archive never replaces a file. It checks what it wrote, and if that does not verify it keeps the file and exits 1.`, `
  countersign audit --from 2026-03 --to 2026-03 --tool mail_send --approver ann
  countersign audit --from "1 Jan 2026" --to "31 Mar 2026" --archive q1.zip`},

	"verify": {`It needs no server, and takes an archive packed or unpacked. It exits 0 only if all is whole.
Without --key, that proves only that the file agrees with itself.`, `
  countersign verify evidence.json --key KEY --passkey ada=FINGERPRINT`},

	"demo": {more: `No mail leaves this machine. It works in a temporary folder, or in --data-dir if you want to keep the result.
It refuses a real installation's folder, and ignores COUNTERSIGN_DATA_DIR. A script stands in for the model unless you name one.`},

	"connect gmail":     {more: "It prints Google's consent address, and then takes the browser's redirect, or the address at which the browser ended, pasted."},
	"connect microsoft": {more: "It prints Microsoft's consent address, and then takes the browser's redirect, or the address at which the browser ended, pasted."},
	"connect imap": {more: `It asks for the servers too, if they are not known. It signs in to both, sends nothing, and saves nothing unless that works.
The new account replaces any other mail account of yours.`},

	"site add": {"It asks for the password, or reads it from a pipe.", `
  countersign site add https://shop.example.org ada@example.org`},

	"sandbox": {`It has the network, can read the system, and can write in the current folder. It sees neither the data folder, your home nor any other process.
Its variables are PATH, HOME, USER, TERM, COLORTERM, LANG, TZ, COUNTERSIGN_SERVER and COUNTERSIGN_TOKEN. The exit status is the command's own.`, `
  COUNTERSIGN_TOKEN=cs_agent_… countersign sandbox --env OPENAI_API_KEY -- python3 agent.py`},
}

// addHelp gives each command its entry in helps, and adds the topics that hold for all of them.
func addHelp(root *cobra.Command) {
	for path, help := range helps {
		command, _, _ := root.Find(strings.Fields(path)) // A test checks that each path leads to its command.
		if command.Example = strings.TrimPrefix(help.example, "\n"); help.more != "" {
			command.Long = command.Short + ".\n\n" + help.more
		}
	}
	var variables strings.Builder
	for _, name := range environmentFlags {
		fmt.Fprintf(&variables, "    %-30s --%s\n", variableOf(name), name)
	}
	root.AddCommand(&cobra.Command{Use: "conventions", Short: "Ids, durations, dates, output and exit status", Long: conventions},
		&cobra.Command{Use: "environment", Short: "The variables that commands and the server read", Long: fmt.Sprintf(environment, variables.String())})
}
