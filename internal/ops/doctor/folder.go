package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/keys"
	"github.com/countersign/countersign/internal/ops/datadir"
)

const (
	forOthers fs.FileMode = 0o077
	forOwner  fs.FileMode = 0o700
)

func absent(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func (e *exam) folder(context.Context) []Finding {
	const topic Topic = "data folder"
	path := string(e.Dir)
	info, err := os.Stat(path)
	if err == nil {
		_, err = os.ReadDir(path)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return []Finding{topic.warn(path+" does not exist yet", "countersign serve will make it. If you have one already, give it as --data-dir.")}
	case err != nil:
		return []Finding{topic.fail(err.Error(), "Give a folder as --data-dir, and run this as the server's user.")}
	}
	var findings []Finding
	if err := e.Dir.RequireWhole(); err != nil {
		findings = append(findings, topic.fail(err.Error(), "Finish the restore."))
	}
	// Windows has no such modes.
	if runtime.GOOS != "windows" {
		findings = append(findings, e.modes(topic, info.Mode().Perm())...)
	}
	if findings == nil {
		findings = append(findings, topic.pass(path))
	}
	return findings
}

func (e *exam) modes(topic Topic, folder fs.FileMode) (findings []Finding) {
	switch found, fix := fmt.Sprintf("%s has mode %04o", e.Dir, folder), "Run chmod 700 on it."; {
	case folder&forOwner != forOwner:
		findings = append(findings, topic.fail(found+", so the server cannot write there", fix))
	case folder&forOthers != 0:
		findings = append(findings, topic.warn(found+", so other users can look inside", fix))
	}
	for _, path := range append(keys.Files(e.Dir), e.Dir.OwnerToken(), e.Dir.Database()) {
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&forOthers != 0 {
			findings = append(findings, topic.fail(fmt.Sprintf("%s has mode %04o, which opens it to other users", path, info.Mode().Perm()),
				"Run chmod 600 on it. If others may have read a key or the token, replace it with countersign rotate."))
		}
	}
	return findings
}

func (e *exam) keyFiles(ctx context.Context) []Finding {
	const topic Topic = "keys"
	if e.records != nil {
		if err := keys.Check(ctx, e.Dir, e.records.Queries); err != nil {
			return []Finding{topic.fail(err.Error(), "No server or worker starts in this folder until then.")}
		}
	}
	// Load would make what is missing.
	if absent(e.Dir.SecretKey()) || absent(e.Dir.SigningKey()) {
		return []Finding{topic.skip("there are none yet; the first start makes them")}
	}
	loaded, err := keys.Load(e.Dir)
	if err != nil {
		return []Finding{topic.fail(err.Error(), "Put the file back from a backup.")}
	}
	if e.keys = loaded; e.records == nil {
		return []Finding{topic.pass("both can be read")}
	}
	return append([]Finding{topic.pass("both are those that the records were written with")}, e.ownerToken(ctx)...)
}

// ownerToken passes over a folder with no token, such as a worker's.
func (e *exam) ownerToken(ctx context.Context) []Finding {
	saved, err := datadir.ReadLine(e.Dir.OwnerToken())
	if err == nil {
		_, err = e.records.Caller(ctx, saved)
	}
	if domain.CodeOf(err) != domain.CodeNotFound {
		return nil
	}
	return []Finding{Topic("owner token").warn(e.Dir.OwnerToken()+" is revoked, or belongs to other records", "Restart the server, which writes a new one.")}
}

const (
	mebibyte = 1 << 20
	// spareRoom is the free space below which doctor warns. It is for the records' and Temporal's growth, until somebody next looks.
	spareRoom = 100 * mebibyte
)

// disk measures the data folder's disk. Only a running server can tell that Postgres's is full.
func (e *exam) disk(context.Context) []Finding {
	const topic Topic = "disk"
	const fix = "Make room on it, and delete nothing in the data folder. Work goes on by itself."
	room, err := e.Room()
	if err != nil {
		return []Finding{topic.skip("the data folder's disk cannot be measured: " + err.Error())}
	}
	switch found := fmt.Sprintf("%d MiB are free for %s", room/mebibyte, e.Dir); {
	case room.Full() && (e.DatabaseURL == "" || e.Temporal == nil):
		return []Finding{topic.fail("it is full: "+found, fix)}
	case room < spareRoom:
		return []Finding{topic.warn(fmt.Sprintf("only %s, and %d MiB would be safe", found, spareRoom/mebibyte), fix)}
	default:
		return []Finding{topic.pass(found)}
	}
}
