package backup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/countersign/countersign/internal/datadir"
	"github.com/countersign/countersign/internal/keys"
)

const (
	asidePrefix = "replaced-"
	stamp       = "20060102T150405.000Z"
)

// begin marks the folder as unfit for a server. An attempt that follows one that was cut off goes on with its folder for what is replaced.
func (r *restoration) begin() error {
	name, err := datadir.ReadOrCreate(r.Dir.Restoring(), []byte(asidePrefix+time.Now().UTC().Format(stamp)))
	if err != nil {
		return err
	}
	if !strings.HasPrefix(string(name), asidePrefix) || filepath.Base(string(name)) != string(name) {
		return fmt.Errorf("%s is damaged; remove it, and restore again", r.Dir.Restoring())
	}
	r.Aside = filepath.Join(string(r.Dir), string(name))
	return errors.Join(os.MkdirAll(r.Aside, 0o700), datadir.Sync(string(r.Dir)))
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
