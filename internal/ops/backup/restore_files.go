package backup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/ops/datadir"
)

const (
	asidePrefix = "replaced-"
	stamp       = "20060102T150405.000Z"
)

// begin marks the folder as unfit for a server. An attempt that follows one that was cut off goes on with its folder for what is replaced.
func (r *restoration) begin() error {
	mark, err := datadir.ReadOrCreate(r.Dir.Restoring(), []byte(asidePrefix+time.Now().UTC().Format(stamp)))
	if err != nil {
		return err
	}
	name, _, _ := strings.Cut(string(mark), "\n")
	if !strings.HasPrefix(name, asidePrefix) || filepath.Base(name) != name {
		return fmt.Errorf("%s is damaged; remove it, and restore again", r.Dir.Restoring())
	}
	r.Aside = filepath.Join(string(r.Dir), name)
	return errors.Join(os.MkdirAll(r.Aside, 0o700), datadir.Sync(string(r.Dir)))
}

// noteLoaded adds a second line to the mark that begin made.
func (r *restoration) noteLoaded(load domain.Digest) error {
	return datadir.Write(r.Dir.Restoring(), []byte(filepath.Base(r.Aside)+"\n"+string(load)))
}

// loaded returns what an attempt that was cut off has noted, or "".
func (r *restoration) loaded() domain.Digest {
	mark, _ := os.ReadFile(r.Dir.Restoring()) // No mark is no attempt.
	_, load, _ := strings.Cut(string(mark), "\n")
	return domain.Digest(load)
}

// placeFiles moves the keys, and the named files, aside and then puts the backup's in their place.
// It replaces no other file: the mail that was sent since the backup is the proof that a restore looks for.
func (r *restoration) placeFiles(replaced ...string) error {
	for _, name := range append(keys.Files(top), replaced...) {
		if err := r.setAside(name); err != nil {
			return err
		}
	}
	for name := range r.Manifest.Files {
		if target := filepath.Join(string(r.Dir), name); name != dumpName && !exists(target) {
			if err := move(filepath.Join(string(r.staged), name), target); err != nil {
				return err
			}
		}
	}
	if os.Remove(r.Aside) == nil { // It was empty.
		r.Aside = ""
	}
	return errors.Join(os.Remove(r.Dir.Restoring()), datadir.Sync(string(r.Dir)))
}

func (r *restoration) setAside(name string) error {
	present, aside := filepath.Join(string(r.Dir), name), filepath.Join(r.Aside, name)
	switch {
	case !exists(present):
		return nil
	case exists(aside): // So an earlier attempt put the present one there.
		return os.Remove(present)
	default:
		return move(present, aside)
	}
}

func move(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	return datadir.Move(from, to)
}
