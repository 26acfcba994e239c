package imap

import (
	"cmp"
	"context"
	"slices"
	"time"

	goimap "github.com/emersion/go-imap/v2"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/email"
)

// copyHeader is on the copy that we put in Sent, and not on the mail that leaves. It tells that copy from one that the server filed.
const copyHeader = "X-Countersign-Copy"

const secondLookTime = 10 * time.Second

// sentCopy is a mail in Sent that carries a proposal's marker.
type sentCopy struct {
	folder    folder
	validity  uint32
	uid       goimap.UID
	messageID string
	ours      bool
}

// FindSent implements email.Account. Only a copy that the server filed is proof. Ours may rest on no more than the owner's word.
// After a restore it counts all the same: it is the only trace on most servers, and shows that the mail had been recorded as sent.
func (a *Account) FindSent(ctx context.Context, sought email.Sought) (sent email.Sent, found bool, err error) {
	err = a.with(ctx, func(s *session) error {
		copies, err := s.sentCopies(sought.Marker, sought.Since)
		if found = len(copies) > 0 && (!copies[0].ours || sought.Forgotten); found {
			sent.ID = copies[0].messageID
		}
		return err
	})
	return sent, found, err
}

// FileSent implements email.Filer. It also marks what the mail answers, as the owner's own mail program would.
func (a *Account) FileSent(ctx context.Context, mail email.Filing) error {
	if !a.options.serverFiles && !filesOwnCopy(a.settings.SMTP) {
		if err := a.keepOneCopy(ctx, mail); err != nil {
			return err
		}
	}
	if mail.Answers == "" {
		return nil
	}
	err := a.view(ctx, func(v *view) error {
		found, err := v.locate(mail.Answers, anyFolder)
		for _, c := range found {
			if err == nil && !c.has(goimap.FlagAnswered) {
				err = v.setFlag(c, goimap.FlagAnswered, true)
			}
		}
		return err
	})
	if code := domain.CodeOf(err); code == domain.CodeNotFound || code == domain.CodeRefused { // The flag is only a courtesy.
		return nil
	}
	return err
}

// keepOneCopy adds a copy if Sent has none, and removes ours if there is another.
func (a *Account) keepOneCopy(ctx context.Context, mail email.Filing) error {
	missing := false
	err := a.with(ctx, func(s *session) (err error) {
		if missing, err = s.removeSpares(mail); err != nil || !missing {
			return err
		}
		raw, err := mail.Raw()
		if err != nil {
			return err
		}
		return s.file(roleSent, append([]byte(copyHeader+": 1\r\n"), raw...), goimap.FlagSeen)
	})
	if !missing {
		return err
	}
	// Another worker may have filed one since the look. That happens when this one has stalled, so its own time may be up.
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), secondLookTime)
	defer stop()
	return cmp.Or(err, a.with(ctx, func(s *session) error {
		_, err := s.removeSpares(mail)
		return err
	}))
}

// removeSpares leaves the first copy of a mail in Sent, and reports whether there is none.
func (s *session) removeSpares(mail email.Filing) (missing bool, err error) {
	copies, err := s.sentCopies(mail.Marker, mail.Since)
	if err != nil || len(copies) == 0 {
		return err == nil, err
	}
	return false, s.removeOurs(copies[1:])
}

// sentCopies returns the mails in Sent that carry a marker, the server's before ours. The order is the same for every worker,
// so two that remove spares at once leave the same copy.
func (s *session) sentCopies(marker string, since time.Time) ([]sentCopy, error) {
	all, err := s.folders()
	if err != nil {
		return nil, err
	}
	criteria := &goimap.SearchCriteria{Header: []goimap.SearchCriteriaHeaderField{{Key: email.MarkerHeader, Value: marker}}, NotFlag: []goimap.Flag{goimap.FlagDeleted}}
	if !since.IsZero() {
		criteria.Since = since.AddDate(0, 0, -2) // The server compares days, in a zone of its own.
	}
	header := &goimap.FetchItemBodySection{Specifier: goimap.PartSpecifierHeader, Peek: true}
	var theirs, ours []sentCopy
	for _, f := range all {
		if f.role != roleSent {
			continue
		}
		selected, err := s.examine(f)
		if err != nil {
			return nil, err
		}
		matches, err := s.UIDSearch(criteria, nil).Wait()
		if err != nil {
			return nil, err
		}
		if len(matches.AllUIDs()) == 0 {
			continue
		}
		messages, err := s.Fetch(matches.All, &goimap.FetchOptions{UID: true, BodySection: []*goimap.FetchItemBodySection{header}}).Collect()
		if err != nil {
			return nil, err
		}
		for _, message := range messages {
			raw := message.FindBodySection(header)
			found := sentCopy{f, selected.UIDValidity, message.UID, email.Field(raw, "Message-ID"), email.Field(raw, copyHeader) != ""}
			switch {
			case email.Field(raw, email.MarkerHeader) != marker: // A server matches part of a value, and some ignore a header that they do not index.
			case found.ours:
				ours = append(ours, found)
			default:
				theirs = append(theirs, found)
			}
		}
	}
	slices.SortFunc(ours, func(a, b sentCopy) int {
		return cmp.Or(cmp.Compare(a.folder.name, b.folder.name), cmp.Compare(a.uid, b.uid))
	})
	return slices.Concat(theirs, ours), nil
}

// removeOurs deletes the copies that we made. A server that cannot expunge one mail alone keeps it flagged as deleted, since a plain
// EXPUNGE would also take what the owner has flagged.
func (s *session) removeOurs(copies []sentCopy) error {
	for _, spare := range copies {
		if !spare.ours {
			continue
		}
		selected, err := s.Select(spare.folder.name, nil).Wait()
		if err != nil || selected.UIDValidity != spare.validity {
			return err
		}
		uid := goimap.UIDSetNum(spare.uid)
		err = s.store(uid, goimap.FlagDeleted, true)
		if err == nil && s.Caps().Has(goimap.CapUIDPlus) {
			err = s.UIDExpunge(uid).Close()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
