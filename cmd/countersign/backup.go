package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"filippo.io/age"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/countersign/countersign/internal/cli"
	"github.com/countersign/countersign/internal/display"
	"github.com/countersign/countersign/internal/ops/backup"
	"github.com/countersign/countersign/internal/ops/datadir"
)

// siteCommand gives a command the installation that its flags name, and prints what it returns.
func siteCommand(command *cobra.Command, run func(*cobra.Command, backup.Site, []string) (string, error)) *cobra.Command {
	var site backup.Site
	command.Flags().StringVar(&site.DatabaseURL, "database-url", "", "the server's Postgres database, if it has one")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if site.Dir, err = cli.DataDir(command); err != nil {
			return err
		}
		text, err := run(command, site, args)
		if err == nil {
			_, err = io.WriteString(command.OutOrStdout(), text)
		}
		return err
	}
	return command
}

func backupCommand() *cobra.Command {
	command := &cobra.Command{Use: "backup FILE", Short: "Save the records, the keys and the local mailbox in one encrypted archive, while the server runs"}
	command.Long = command.Short + ".\n\nIt also takes the data folder's countersign.yaml, and never replaces a file. With Postgres it needs pg_dump on PATH."
	var keys backupKeys
	keys.addBackupFlags(command)
	return siteCommand(command, func(command *cobra.Command, site backup.Site, args []string) (string, error) {
		if len(args) != 1 {
			return "", errors.New("usage: countersign backup FILE")
		}
		recipients, err := keys.encryptTo()
		if err != nil {
			return "", err
		}
		manifest, err := site.Take(command.Context(), args[0], recipients...)
		caution := "It is encrypted. Without its passphrase or private key it cannot be restored, so keep that somewhere else."
		if len(recipients) == 0 {
			caution = "It is not encrypted, and holds the keys: whoever has it can read all records, use every connected account and sign evidence."
		}
		return fmt.Sprintf("Saved the %s records as of %s in %s.\n%s\nErasure does not reach it. Delete it when you no longer need it.\n",
			manifest.Database, manifest.TakenAt.Format(time.RFC3339), args[0], caution), err
	})
}

func restoreCommand() *cobra.Command {
	var replace, inPlace bool
	command := &cobra.Command{
		Use:   "restore FILE",
		Short: "Put a backup back, with all that was open on hold",
		Long: "Put a backup back, with every server and worker stopped. Open runs are paused, approvals are withdrawn,\n" +
			"people, grants and agent tokens are suspended, and open proposals are looked for at their targets.\n" +
			"If you restored the database by other means, run restore --in-place before you start a server.",
	}
	command.Flags().BoolVar(&replace, "replace", false, "set aside the records that are there now")
	command.Flags().BoolVar(&inPlace, "in-place", false, "take no FILE, and make safe a database that was restored by other means")
	command.MarkFlagsMutuallyExclusive("replace", "in-place")
	var keys backupKeys
	keys.addRestoreFlags(command)
	return siteCommand(command, func(command *cobra.Command, site backup.Site, args []string) (string, error) {
		var outcome backup.Outcome
		var err error
		switch {
		case inPlace && len(args) == 0:
			outcome, err = site.RestoreInPlace(command.Context())
		case !inPlace && len(args) == 1:
			outcome, err = site.Restore(command.Context(), args[0], replace, keys.decryptWith)
		default:
			err = errors.New("usage: countersign restore FILE, or countersign restore --in-place")
		}
		return describeRestore(outcome), err
	})
}

const afterRestore = `
Start the server. Owners find their runs in the inbox, and resume or cancel each; they reinstate or revoke each
grant and agent token, and resume or end each routine. Browsers must sign in again, and owner.token may be a new one.
Every other personal token has been revoked.

What happened after the backup cannot be known. Check for these, and do them again:
  - runs and memories that were erased: they are back
  - runs that were cancelled, proposals that were rejected, and grants that were revoked
  - keys that were rotated: the older ones are back
Whatever was both begun and done after the backup has no record here, though its mail was sent.
`

func describeRestore(outcome backup.Outcome) string {
	var text strings.Builder
	line := func(label, value string) { fmt.Fprintf(&text, "  %-14s%s\n", label, value) }
	if taken := outcome.Manifest.TakenAt; taken.IsZero() {
		text.WriteString("The records are now safe to start on.\n\n")
	} else {
		fmt.Fprintf(&text, "Restored the records as of %s.\n\n", taken.Format(time.RFC3339))
	}
	line("Paused", display.Counted(outcome.Runs, "run"))
	line("To look for", display.Counted(outcome.Sought, "proposal")+", once a server starts")
	if outcome.Unsearchable > 0 {
		line("Unsearchable", display.Counted(outcome.Unsearchable, "proposal")+", whose owners must check")
	}
	line("Suspended", display.Counted(outcome.Routines, "routine")+", "+display.Counted(outcome.Grants, "grant")+" and "+display.Counted(outcome.Tokens, "agent token"))
	if outcome.People > 0 {
		line("Kept out", fmt.Sprintf("%d of the team; let in those who still belong to it with: countersign readmit NAME...", outcome.People))
	}
	if outcome.EndedGrants > 0 {
		line("Ended", display.Counted(outcome.EndedGrants, "grant")+" with a limit on uses or money, since what is left of it cannot be known")
	}
	if outcome.Aside != "" {
		line("Set aside", outcome.Aside+", which erasure does not reach; delete it when you are sure")
	}
	return text.String() + afterRestore
}

// backupKeys are the flags that say how a backup is encrypted, or is opened again.
type backupKeys struct {
	passphraseFile, identityFile string
	recipients                   []string
	unencrypted                  bool
}

func (k *backupKeys) addBackupFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&k.passphraseFile, "passphrase-file", "", "encrypt to the passphrase in this `file` (default: ask for one)")
	flags.StringArrayVar(&k.recipients, "recipient", nil, "encrypt to this age public `key`; repeat for more")
	flags.BoolVar(&k.unencrypted, "unencrypted", false, "do not encrypt, since the place that it goes to does")
	command.MarkFlagsMutuallyExclusive("passphrase-file", "recipient", "unencrypted")
}

func (k *backupKeys) addRestoreFlags(command *cobra.Command) {
	command.Flags().StringVar(&k.passphraseFile, "passphrase-file", "", "open the backup with the passphrase in this `file` (default: ask for it)")
	command.Flags().StringVar(&k.identityFile, "identity", "", "open the backup with the age private key in this `file`")
	command.MarkFlagsMutuallyExclusive("passphrase-file", "identity")
}

// encryptTo returns the recipients of a new backup. There are none only if the operator has asked for no encryption.
func (k *backupKeys) encryptTo() (recipients []age.Recipient, err error) {
	for _, key := range k.recipients {
		parsed, err := age.ParseRecipients(strings.NewReader(key)) //nolint:staticcheck // Most keys that people have are X25519, which its successor refuses.
		if err != nil {
			return nil, errors.New("--recipient: must be an age public key, which begins with age1")
		}
		recipients = append(recipients, parsed...)
	}
	if k.unencrypted || len(recipients) > 0 {
		return recipients, nil
	}
	passphrase, err := k.passphrase("a backup is encrypted: give --passphrase-file or --recipient", "Passphrase for the backup: ", "The same again: ")
	if err != nil {
		return nil, err
	}
	recipient, err := age.NewScryptRecipient(passphrase)
	return []age.Recipient{recipient}, err
}

func (k *backupKeys) decryptWith() ([]age.Identity, error) {
	if k.identityFile != "" {
		file, err := os.Open(filepath.Clean(k.identityFile))
		if err != nil {
			return nil, fmt.Errorf("--identity: %w", err)
		}
		defer func() { _ = file.Close() }()
		return age.ParseIdentities(file)
	}
	passphrase, err := k.passphrase("the backup is encrypted: give --passphrase-file or --identity", "Passphrase of the backup: ")
	if err != nil {
		return nil, err
	}
	identity, err := age.NewScryptIdentity(passphrase)
	return []age.Identity{identity}, err
}

// passphrase reads the file, or else asks at a terminal, once for each prompt.
func (k *backupKeys) passphrase(withoutTerminal string, prompts ...string) (passphrase string, err error) {
	if k.passphraseFile != "" {
		return datadir.ReadLine(k.passphraseFile)
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return "", errors.New(withoutTerminal)
	}
	for i, prompt := range prompts {
		fmt.Fprint(os.Stderr, prompt)
		typed, err := term.ReadPassword(int(os.Stdin.Fd()))
		fmt.Fprintln(os.Stderr)
		if err != nil {
			return "", err
		}
		if i > 0 && strings.TrimSpace(string(typed)) != passphrase {
			return "", errors.New("the two passphrases differ; no backup was made")
		}
		passphrase = strings.TrimSpace(string(typed)) // As one in a file is.
	}
	return passphrase, nil
}
