package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"filippo.io/age"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/countersign/countersign/internal/ops/datadir"
)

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

// encryptTo returns nobody only if the operator has asked for no encryption.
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
