package domain

import (
	"slices"
	"time"
)

// maxListed bounds the notices that a bulletin lists. It counts all of them.
const maxListed = 50

// BulletinID names a bulletin. It is the webhook-id of every try.
type BulletinID string

// Bulletin is one message to a webhook: the notices of one burst. One without any is a test.
type Bulletin struct {
	ID BulletinID `json:"id"`
	At time.Time  `json:"at"`
	// Link is a page's plain address. It carries no credential.
	Link    string             `json:"link"`
	Counts  map[NoticeKind]int `json:"counts"`
	Notices []Notice           `json:"notices"`
}

// NewBulletin gathers notices, and tells of each thing once. It links to the page of the one thing, or else to the inbox.
func NewBulletin(notices []Notice, publicURL string, now time.Time, random Random) Bulletin {
	bulletin := Bulletin{ID: NewID[BulletinID]("msg", random), At: now, Link: publicURL + "/", Counts: map[NoticeKind]int{}, Notices: []Notice{}}
	told := map[Notice]bool{}
	// Of two notices about one thing, the later has the present reason.
	for _, notice := range slices.Backward(notices) {
		if thing := notice.Thing(); !told[thing] {
			told[thing] = true
			bulletin.Counts[notice.Kind]++
			bulletin.Notices = append(bulletin.Notices, notice)
		}
	}
	slices.Reverse(bulletin.Notices)
	bulletin.Notices = bulletin.Notices[:min(len(told), maxListed)]
	if len(told) == 1 {
		bulletin.Link = publicURL + bulletin.Notices[0].page()
	}
	return bulletin
}

// Size counts the things that the bulletin tells of.
func (b Bulletin) Size() (size int) {
	for _, count := range b.Counts {
		size += count
	}
	return size
}
