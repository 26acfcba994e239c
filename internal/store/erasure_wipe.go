package store

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"
)

// A wipe takes erased bytes out of the SQLite file and its log.
//
// With secure_delete on, SQLite zeroes a row that it deletes or changes, and a page that it frees. It misses one place.
// When it balances a tree it may pack a page's rows afresh (rebuildPage, in btree.c), and their old copies stay in the
// gap between the page's list of rows and the rows themselves. Nothing says whose those copies are, so a wipe reads
// every page, while other changes go on, and zeroes the few gaps that hold any. The layout of pages and of the log is
// SQLite's stable file format: https://sqlite.org/fileformat2.html.

const (
	// pagesAtOnce is how many pages one transaction cleans, so that other changes get their turn.
	pagesAtOnce = 128
	// A try at emptying the log holds up other changes while it waits for readers, so there are many short ones.
	logTries, logWait = 50, 100 * time.Millisecond
)

// unwiped has a row for each erasure whose bytes may still be in the file.
var unwiped = table[string]{name: "unwiped", columns: func(id *string) []column { return []column{fixed("id", id)} }}

func (tx *Tx) oweWipe(ctx context.Context) error {
	if !tx.dialect.wipes {
		return nil
	}
	return unwiped.insert(ctx, tx.Queries, new(Random()))
}

// Wipe takes erased bytes out of the SQLite file and its log, if an erasure has left any.
// If it fails or the process dies, the next call does it again.
func (s *Store) Wipe(ctx context.Context) (took time.Duration, err error) {
	s.wiping.Lock()
	defer s.wiping.Unlock()
	owed, err := unwiped.list(ctx, s.Queries, "")
	if len(owed) == 0 {
		return 0, err
	}
	began := time.Now()
	err = s.wipe(ctx, owed)
	return time.Since(began), coded(err)
}

func (s *Store) wipe(ctx context.Context, owed []string) error {
	if err := s.cleanMemoryIndex(ctx); err != nil {
		return err
	}
	// The log is emptied even after a failure, which gives back the room that a full disk needs.
	if err := errors.Join(s.cleanFile(ctx), s.emptyLog(ctx)); err != nil {
		return err
	}
	return s.Update(ctx, func(tx *Tx) error {
		for _, id := range owed {
			if _, err := tx.exec(ctx, "DELETE FROM unwiped WHERE id = $1", id); err != nil {
				return err
			}
		}
		return nil
	})
}

// cleanMemoryIndex rebuilds the search index if it still has the start of a deleted word. FTS5 labels each of
// its pages with the start of the first word on it, and keeps the label when that word is deleted.
func (s *Store) cleanMemoryIndex(ctx context.Context) error {
	var stale bool
	err := s.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM
		(SELECT CAST(substr(term, 2) AS TEXT) AS label FROM memory_index_idx WHERE length(term) > 1)
		WHERE NOT EXISTS (SELECT 1 FROM memory_words WHERE term >= label AND term < label || x'ff'))`).Scan(&stale)
	if err != nil || !stale {
		return err
	}
	_, err = s.writers.ExecContext(ctx, "INSERT INTO memory_index (memory_index) VALUES ('rebuild')")
	return err
}

// cleanFile zeroes every gap that held old rows when it was called.
func (s *Store) cleanFile(ctx context.Context) error {
	// gapOf knows a page by its first byte, which is not enough beyond 2^25 pages (128 GiB) or with auto_vacuum.
	// Such a file is rewritten instead, and so is one whose page size somebody has changed.
	var path string
	var usual bool
	err := s.db.QueryRowContext(ctx, `SELECT file, page_count < (1 << 25) AND auto_vacuum = 0 AND page_size = 4096
		FROM pragma_database_list, pragma_page_count, pragma_auto_vacuum, pragma_page_size WHERE name = 'main'`).Scan(&path, &usual)
	if err != nil {
		return err
	}
	if !usual {
		_, err := s.writers.ExecContext(ctx, "VACUUM")
		return err
	}

	snapshot, err := s.readers.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = snapshot.Rollback() }()
	stale, err := stalePages(ctx, snapshot)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(stale, pagesAtOnce) {
		if err := s.Update(ctx, func(tx *Tx) error { return tx.cleanPages(ctx, some) }); err != nil {
			return err
		}
	}
	// Balancing also swaps pages, so another change may have moved a gap before its turn came.
	// Every page that has changed is in the log, which cannot start again while the snapshot is open.
	return s.Update(ctx, func(tx *Tx) error {
		changed, err := pagesInLog(path + "-wal")
		if err != nil {
			return err
		}
		return tx.cleanPages(ctx, changed)
	})
}

func stalePages(ctx context.Context, snapshot *sql.Tx) (numbers []uint32, err error) {
	rows, err := snapshot.QueryContext(ctx, "SELECT pgno, data FROM sqlite_dbpage")
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var number uint32
		var page sql.RawBytes
		if err := rows.Scan(&number, &page); err != nil {
			return nil, err
		}
		if holdsOldRows(gapOf(page)) {
			numbers = append(numbers, number)
		}
	}
	return numbers, rows.Err()
}

// cleanPages reads each page again, now that it has the lock. A change that was rolled back
// can leave a page in the log that the file does not have.
func (tx *Tx) cleanPages(ctx context.Context, numbers []uint32) error {
	for _, number := range numbers {
		var page []byte
		err := tx.db.QueryRowContext(ctx, "SELECT data FROM sqlite_dbpage WHERE pgno = $1", number).Scan(&page)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		if gap := gapOf(page); holdsOldRows(gap) {
			clear(gap)
			if _, err := tx.exec(ctx, "UPDATE sqlite_dbpage SET data = $1 WHERE pgno = $2", page, number); err != nil {
				return err
			}
		}
	}
	return nil
}

// gapOf returns the unused middle of a tree's page. Other pages have none, and the first holds only the schema.
func gapOf(page []byte) []byte {
	const interiorIndex, interiorTable, leafIndex, leafTable = 2, 5, 10, 13
	if len(page) == 0 {
		return nil
	}
	var header int
	switch page[0] {
	case interiorIndex, interiorTable:
		header = 12
	case leafIndex, leafTable:
		header = 8
	default:
		return nil
	}
	start, end := header+2*int(binary.BigEndian.Uint16(page[3:])), int(binary.BigEndian.Uint16(page[5:]))
	if start > end || end > len(page) {
		return nil
	}
	return page[start:end]
}

// holdsOldRows is false for a gap that has only zeros and old entries of the page's list of rows, as one page in five has.
// Those entries are two-byte offsets under 4,096. No text reads like that, and a file's bytes follow its ids, which are text.
func holdsOldRows(gap []byte) bool {
	for i := 0; i < len(gap); i += 2 {
		if gap[i] >= 4096>>8 {
			return true
		}
	}
	return false
}

// pagesInLog lists the pages that the write-ahead log has. The caller holds the write lock.
// SQLite keeps no lock on this file, so closing it releases none.
func pagesInLog(path string) ([]uint32, error) {
	log, err := os.Open(path) //nolint:gosec // SQLite named the file.
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	var header [32]byte
	var frame [24]byte
	var numbers []uint32
	_, err = log.ReadAt(header[:], 0)
	pageSize, salt := int64(binary.BigEndian.Uint32(header[8:])), header[16:24]
	for at := int64(len(header)); err == nil; at += int64(len(frame)) + pageSize {
		// A frame with another salt is from before the log last started again.
		if _, err = log.ReadAt(frame[:], at); err != nil || !slices.Equal(frame[8:16], salt) {
			break
		}
		numbers = append(numbers, binary.BigEndian.Uint32(frame[:]))
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	slices.Sort(numbers)
	return slices.Compact(numbers), nil
}

// emptyLog copies the log into the file and cuts it to nothing, since it has pages as they were before.
func (s *Store) emptyLog(ctx context.Context) error {
	for range logTries {
		// This does most of the copying, and holds up nobody.
		if _, err := s.readers.ExecContext(ctx, "PRAGMA wal_checkpoint(PASSIVE)"); err != nil {
			return err
		}
		if busy, err := s.truncateLog(ctx); err != nil || !busy {
			return err
		}
		time.Sleep(logWait)
	}
	return errors.New("a reader holds SQLite's log, so erased content is still in it")
}

func (s *Store) truncateLog(ctx context.Context) (busy bool, err error) {
	writer, err := s.writers.Conn(ctx)
	if err != nil {
		return false, err
	}
	defer func() { _ = writer.Close() }()
	waitFor := func(wait time.Duration) error {
		_, err := writer.ExecContext(context.WithoutCancel(ctx), fmt.Sprint("PRAGMA busy_timeout = ", wait.Milliseconds()))
		return err
	}
	var usualWait int64
	if err := writer.QueryRowContext(ctx, "PRAGMA busy_timeout").Scan(&usualWait); err != nil {
		return false, err
	}
	if err := waitFor(logWait); err != nil {
		return false, err
	}
	err = writer.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, new(int), new(int))
	return busy, errors.Join(err, waitFor(time.Duration(usualWait)*time.Millisecond))
}
