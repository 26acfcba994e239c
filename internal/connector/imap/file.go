package imap

import (
	"cmp"

	goimap "github.com/emersion/go-imap/v2"
)

// file adds a mail to the folder for a role, which it creates if need be.
func (s *session) file(in role, raw []byte, flags ...goimap.Flag) error {
	f, err := s.special(in)
	if err != nil {
		return err
	}
	command := s.Append(f.name, int64(len(raw)), &goimap.AppendOptions{Flags: flags})
	_, writeErr := command.Write(raw)
	closeErr := command.Close()
	_, err = command.Wait()
	return cmp.Or(err, writeErr, closeErr)
}
