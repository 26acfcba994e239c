package domain

// The built-in tools. Their comments are what docs/reference tells people, beyond the description that a model pays for on each turn.
const (
	// ToolMailSearch lists messages, newest first. An empty query lists the inbox, and only a result with no next_cursor is the last page. Mail
	// that cannot be parsed is listed under `unreadable`. With `new`, it gives only what has arrived since the Work Item's last completed run
	// began, and `since` is that time. A row has:
	//
	//	id, thread_id, from, subject, kind  As in mail_read.
	//	to, cc, bcc, reply_to               The first addresses of each.
	//	date                                In the owner's time zone, as the days in a query are.
	//	snippet, has_attachments            The start of its text, and whether it has files.
	//	last_from_owner                     Whether the owner wrote last in its conversation. A bounce or a notice of absence is no answer.
	//	last_date, bounced                  With last_from_owner: the date of the owner's last mail, and whether that came back.
	//	reply                               How a reply to it has gone: `sent`, `unknown`, `pending`, `drafted` or `rejected`.
	//	labels                              Its labels, if `mail.label` is on.
	//
	// Gmail takes its whole syntax. The local mailbox and IMAP take the following, and any other operator is an error.
	//
	//	word, "a phrase", -not, OR, (all of), {any of}         Letter case is ignored.
	//	from:, to:, cc:, subject:, filename:, has:attachment   The address `me` is the owner's.
	//	after:2026/12/01, before:, newer_than:7d, older_than:  Dates.
	//	in:inbox, in:sent, in:anywhere                         IMAP also has `in:archive`, `in:drafts`, `in:spam` and `in:trash`.
	//	is:unread, is:read, is:important, is:starred, label:   Labels.
	ToolMailSearch ToolName = "mail_search"

	// ToolMailRead gives one message. With `attachment` it reads that file as document_read would, and with `save` too it makes that one of the
	// run's files, under the name saved_as. A message has:
	//
	//	id, thread_id, subject       Its id, that of its conversation, and its subject.
	//	from, to, cc, bcc, reply_to  Every address. An international domain is in its `xn--` form.
	//	date                         With the sender's offset.
	//	kind                         `bounce`, delivery_report, automatic_reply, `list` or `automatic`. A person's ordinary mail has none.
	//	authentication               `pass` or `fail`: the receiving server's check of the sender's domain, if it left a record.
	//	text, next_offset            Any invitations and then the body, and the `offset` of the rest if it is long.
	//	attachments                  The name, media type and size of each file.
	//	warning                      What could not be read, or was left out.
	ToolMailRead ToolName = "mail_read"

	// ToolMailThread gives the conversation of any message as `messages`, oldest first, from every folder and without drafts. Each has the fields
	// of mail_read, and the owner's have from_owner. What a message quotes of an earlier one is left out.
	ToolMailThread ToolName = "mail_thread"

	// ToolMailSend proposes a new mail, a reply or a forward. The server adds the sender's name, the signature, the quotation and the files, and
	// the digest covers them all. Quoting, forwarding and mail_attachments need the run to have mail_read.
	//
	//	to, subject, body  What a new mail needs. An address is `a@example.org` or `Name <a@example.org>`.
	//	reply_to_id        With `body`, a reply. It goes to the message's Reply-To or its sender, with "Re:" and a quotation.
	//	reply_all          Adds everyone else on that message to `cc`.
	//	quote              If false, leaves the quotation out.
	//	forward_id         With `to`, a forward, which has the message's text and all its files.
	//	from               One of the owner's addresses. A reply or a forward comes from the one that the message was written to.
	//	attachments        Names of the Work Item's documents, and of files that the run has made.
	//	mail_attachments   Files of any mail, by the names that mail_read lists.
	//	send_at            A time such as `2027-03-31 09:00` or `tomorrow 9:00`, in the owner's zone unless it has an offset or a zone.
	ToolMailSend ToolName = "mail_send"

	// ToolMailLabel changes the labels of one message, and is there only if the config has `mail.label` on. A label is one of the owner's, or
	// INBOX, UNREAD, STARRED or IMPORTANT, in any letter case. On Gmail and IMAP it must exist already. Its proposal carries the call that
	// reverses just what it would change.
	ToolMailLabel ToolName = "mail_label"

	// ToolMailDraft saves what mail_send would have sent among the account's drafts. A draft may lack a recipient, a subject or a body, and may
	// hold placeholders. Rules that name mail_send or external_communication do not apply to it.
	ToolMailDraft ToolName = "mail_draft"

	// ToolMailDraftRemove undoes a draft. No run or token can be given it. It leaves alone a draft that has been changed, sent or deleted.
	ToolMailDraftRemove ToolName = "mail_draft_remove"

	// ToolDocumentRead reads a document of the task, or a file of the run. The extension decides its kind, or else the media type; PDFs and
	// pictures are known by their content.
	//
	//	offset       Where to go on. A result has next_offset if there is more.
	//	rows, sheet  Reads a CSV file or a workbook as `columns`, `rows` and their `lines`, with `notes` and hidden_lines.
	//	page         Gives one page of a PDF as a picture.
	//	whole_links  Gives the addresses of long links, which are otherwise shortened to their host.
	ToolDocumentRead ToolName = "document_read"

	// ToolFileWrite stores a text file with the run. It needs no approval, since nothing leaves until an action attaches the file. The name has no
	// folder, and ends in .csv, .tsv, .txt, .log, .md, .html, .htm, .svg, .xml, .json, .jsonl, .yaml, .yml, .toml, .sql, .ics or .vcf. A CSV or
	// TSV file is rewritten so that a spreadsheet runs nothing in it.
	ToolFileWrite ToolName = "file_write"

	// ToolResultRead is the built-in agent's own. It reads again what the run already has, so no run needs to be given it.
	ToolResultRead ToolName = "result_read"

	// ToolLookup is the built-in agent's own, for a run with more tools than its model can be told of. The model then calls such a tool through
	// tool_run, and the run records, checks and shows the call inside.
	ToolLookup ToolName = "tool_lookup"

	// ToolAskOwner puts a question in the owner's inbox, and waits for the answer. Picking one of the choices does not make its words the owner's.
	ToolAskOwner ToolName = "ask_owner"

	// ToolWebFetch makes one GET with no cookies, and runs as a read on a host in web_fetch.allowed_hosts. It gives the `url` that answered, its
	// `title` and `text`, and `truncated` if a limit cut that. A redirect is followed on the same host or to an allowed one; any other is given as
	// redirect_to. Private addresses are refused unless they are in web_fetch.allowed_networks.
	ToolWebFetch ToolName = "web_fetch"

	// ToolDelegate starts a child run of the built-in agent, and waits for its result. Its tools, documents, budget and deadline come out of the
	// parent's. By default the parent and each child that it is starting get an equal share of the budget. An agent token has this tool only if it
	// is named. The result has:
	//
	//	outcome                     `succeeded`, `partial`, `failed` or `cancelled`. Only the first makes the call done.
	//	output, answer              The child's answer: as JSON if there was an output_schema, and otherwise as text.
	//	executed, unknown, actions  How many actions it carried out, how many have an unknown outcome, and a line for each.
	//	scheduled, files            How many of its mails wait for their time, and the names of the files that it made.
	//	tainted                     JSON pointers to the free text in the result, which may repeat a stranger's words.
	//	run_id, usage               The child, and what it spent.
	//
	// With the preset `reader`, a child can hold no tool with an effect, nor web_fetch, ask_owner or `delegate`, and must answer to a schema. Its
	// numbers, booleans, strings that stand in the schema and strings of the format known_id come back untainted. With `replier`, a child answers
	// the one message reply_to_id, and takes no instructions, tools, documents or schema from its parent.
	ToolDelegate ToolName = "delegate"

	// ToolRunScript runs Starlark, whose only powers are the run's tools. Each call that it makes has its own class, checks and approval, and
	// returns a dict with `status`, `result`, `error`, call_id, `tool`, proposal_id and edited_to, as far as they apply. The script's own result
	// has:
	//
	//	result, output       Its global `result`, and what it printed.
	//	functions, not_kept  The functions that later scripts of the run can use, and why any was left out.
	//	notes, unmailed      If it read a sheet: what the rows do not show, and the rows that produced no mail.
	ToolRunScript ToolName = "run_script"

	// ToolCodeRun runs code in a sandbox, and is unavailable where there is none. Its description has the config's `code.timeout`, and names the
	// usual Python packages that are installed. It gives exit_code, `stdout`, `stderr` and the `files` that became the run's. not_kept says why a
	// file was left out, and `stopped` which limit killed the code.
	ToolCodeRun ToolName = "code_run"

	// ToolBrowserOpen runs as a read on a site that the run may visit already. It gives the page's `url`, `title` and `text`, in which a control
	// reads as `[e4 textbox "Name" = "Ada"]`. Downloads are listed as `files`, the sites that the page asked for in vain as `blocked`, and
	// whatever else happened as `notes`.
	ToolBrowserOpen ToolName = "browser_open"

	// ToolBrowserAct gives the same result as browser_open. If it leads to any request but a GET, HEAD or OPTIONS, that becomes a proposal of the
	// class `irreversible`, which no grant covers. Its `action` is one of:
	//
	//	click, enter  Clicks the control `ref`, or presses Enter in it.
	//	fill          Replaces its text with `value`. A date is written as 2031-12-24.
	//	choose        Chooses the option `value` of a list.
	//	upload        Gives it the document or file that `value` names.
	//	login         Fills it with the stored password if it is a password field, and otherwise with the user name.
	//	look          Reads the page again, from `offset` if it is long.
	//	back, reload  Fetches the earlier page, or this one. Neither sends a form again.
	ToolBrowserAct ToolName = "browser_act"

	// ToolMemorySearch returns the best matches, each marked as approved by the owner or as the driver's own note. An entry matches if it has any
	// of the words. Case and accents are ignored, and English words are stemmed.
	ToolMemorySearch ToolName = "memory_search"

	// ToolMemoryWrite writes a working note at once, as a read. Any other kind is a proposal, which no grant covers.
	//
	//	working   A driver's own note, which is kept until its run ends.
	//	project   A constraint or a decision. By default it is for the Work Item, and is kept until it is deleted.
	//	user      A preference. By default it is for all the owner's runs, and is kept until it is deleted.
	//	episodic  A past event. By default it is for all the owner's runs, and is kept for [episodicRetention].
	ToolMemoryWrite ToolName = "memory_write"

	// ToolProfilePropose proposes a profile's next version. A run or a token has this tool only if it is named. `name` defaults to the run's
	// profile. Each of `instructions`, `functions` and `defaults` replaces the whole of that part, and one that is left out is kept. `replaces` is
	// the version that must still be current, or 0 for a new profile.
	ToolProfilePropose ToolName = "profile_propose"
)
