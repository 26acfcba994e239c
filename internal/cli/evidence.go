package cli

import (
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
	"github.com/countersign/countersign/internal/evidence"
)

func evidenceCommand() *cobra.Command {
	var path string
	command := clientCommand("evidence RUN", "Download a run's signed record", withRecord((*console).findRun, func(ctx context.Context, c *console, run domain.Run) error {
		bundle, err := c.api.GetEvidence(ctx, run.ID)
		if err != nil {
			return err
		}
		if path == "" || path == "-" {
			return writeJSON(c.stdout, json.RawMessage(bundle))
		}
		if err := os.WriteFile(path, bundle, 0o600); err != nil {
			return err
		}
		c.say("Saved. It holds the text of the mail that the run read and wrote. Check it with:")
		c.verbatim("  countersign verify " + shellWord(path))
		return nil
	}))
	command.Flags().StringVarP(&path, "output", "o", "", "write the bundle to this `file` (default: standard output)")
	return command
}

func keyCommand() *cobra.Command {
	var all bool
	command := clientCommand("key", "Print the public key with which the server signs evidence", func(ctx context.Context, c *console, _ []string) error {
		server, err := c.api.GetServer(ctx)
		if err != nil {
			return err
		}
		return report(c, server, func() {
			if !all {
				c.verbatim(string(server.PublicKey))
				return
			}
			c.verbatim(string(server.PublicKey) + "  current")
			for _, former := range server.FormerKeys {
				c.verbatim(string(former.Fingerprint) + "  from " + timeText(former.AddedAt) + " until " + timeText(former.RetiredAt))
			}
		})
	})
	command.Flags().BoolVar(&all, "all", false, "also print the keys that it signed with before, for older bundles")
	return command
}

func verifyCommand() *cobra.Command {
	var pinned domain.PublicKey
	var pins []evidence.Pin
	command := &cobra.Command{
		Use:   "verify FILE",
		Short: "Check an evidence bundle or an audit archive offline, and print who approved what",
		Args:  argumentsOfUse,
		RunE: func(command *cobra.Command, args []string) error {
			c := newConsole(command)
			if evidence.IsArchive(args[0]) {
				found, err := evidence.VerifyArchive(command.Context(), args[0], pinned, pins...)
				if err != nil {
					return fmt.Errorf("%s does not verify: %w", args[0], err)
				}
				return report(c, found, func() {
					c.showArchive(found, pinned != "")
					c.showPasskeyPinning(pins != nil, false)
				})
			}
			bundle, err := readText(args[0], evidence.MaxFileBytes)
			if err != nil {
				return err
			}
			found, err := evidence.Verify([]byte(bundle), pinned, pins...)
			if err != nil {
				return fmt.Errorf("%s does not verify: %w", args[0], err)
			}
			return report(c, found, func() {
				c.showEvidence(found, pinned != "")
				c.showPasskeyPinning(pins != nil, slices.ContainsFunc(found.Actions, func(action *evidence.Action) bool { return action.Signatures != nil }))
			})
		},
	}
	// An empty key is refused, or a script whose variable is unset would pin nothing and pass.
	command.Flags().Func("key", "require the signature of this public key, in `hex`, as countersign key prints it", func(text string) error {
		pinned = domain.PublicKey(strings.TrimSpace(text))
		if key, err := hex.DecodeString(string(pinned)); err != nil || len(key) != ed25519.PublicKeySize {
			return errors.New("must be 64 hex digits")
		}
		return nil
	})
	command.Flags().Func("passkey", "require that approvals are signed by a person's passkey, given as `NAME=FINGERPRINT`; repeat it for each", func(text string) error {
		pin, err := parsePin(text)
		pins = append(pins, pin)
		return err
	})
	command.Flags().Bool("json", false, "print the report as JSON")
	return command
}

func (c *console) showWhole(found evidence.Report) {
	c.say("The evidence is whole: %s, chained and signed.", display.Counted(found.Events, "event"))
	c.field("Run", string(found.RunID))
	c.field("Title", found.Title)
	c.field("Routine", occurrenceText(found.Routine))
	c.field("Status", string(found.Status))
	c.field("Exported", timeText(found.ExportedAt))
	c.field("Signed by", string(found.PublicKey))
}

func (c *console) showEvidence(found evidence.Report, pinned bool) {
	c.showWhole(found)
	for _, file := range found.Files {
		c.field("File", documentText(file)+", "+string(file.SHA256))
	}
	for _, action := range found.Actions {
		c.blank()
		c.showProvenAction(*action)
	}
	c.blank()
	if len(found.Actions) == 0 {
		c.say("The run proposed nothing.")
	}
	if erasure := found.Erasure; erasure != nil {
		c.say("The content of %s was erased at %s%s.", display.Counted(found.Erased, "event"), erasureText(erasure.At, &erasure.By), ifSet(", along with run %s", erasure.With))
	}
	if !found.Status.Ended() {
		c.say("The run had not ended at export, so more may have happened since.")
	}
	c.showPinning(pinned)
}

func (c *console) showPinning(pinned bool) {
	if pinned {
		c.say("The key is the expected one.")
	} else {
		c.say("The key was not pinned, and anyone can sign with a key of their own. To prove whose it is, add --key with what `countersign key` prints on that server.")
	}
}

func (c *console) showProvenAction(action evidence.Action) {
	c.say("Proposal %s (%s)", action.ProposalID, action.Tool)
	if terms := action.Terms; terms != nil {
		c.field("Class", string(terms.Class))
		c.field("Target", string(terms.Target))
		c.field("Recipients", display.Listed(terms.Recipients))
		c.showAction(terms.Action)
	}
	c.field("Digest", string(action.Digest))
	if len(action.Decisions) == 0 {
		c.field("Decision", "none")
	}
	if action.Quorum != nil {
		c.field("Needed", action.Quorum.String())
	}
	for _, decision := range action.Decisions {
		if action.Quorum != nil && decision.Outcome == domain.ProposalApproved && decision.By.Kind.CanDecide() {
			c.field("Yes from", givenBy(decision))
		} else {
			c.field("Decision", decisionText(decision, action.GrantID))
		}
	}
	c.showSignatures(action.Signatures)
	c.field("Outcome", string(action.Status))
	if action.Found {
		c.field("Restored", "It was found at its target after the records were restored from a backup. Its claim, and who approved it then, are not on record.")
	} else if action.Restored {
		c.field("Restored", "It was open in a backup from which the records were restored. Any approval before that was withdrawn, and what followed it then is not on record.")
	}
	if by := action.ReportedBy; by != nil {
		c.field("Reported", fmt.Sprintf("by the caller, with token %q (%s). The server did not see the action, and has only that word for it.", by.TokenName, by.TokenID))
	}
	c.showReceipt(action.Receipt)
}
