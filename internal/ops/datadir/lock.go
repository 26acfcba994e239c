package datadir

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// The system releases these locks when their process dies.
const (
	// useLock is held by every process that uses the folder: alone, or shared.
	useLock = "server.lock"
	// addressLock is held by the one server whose address is recorded.
	addressLock = "address.lock"
	turnLock    = "start.lock"
)

const (
	lockRetry = 10 * time.Millisecond
	// lockTimeout outlasts a client's look at a lock, and the death of a process that was just killed.
	lockTimeout = 500 * time.Millisecond
	// takeOverInterval is how soon a server's address replaces that of one that has gone.
	takeOverInterval = 200 * time.Millisecond
)

// ErrInUse means that another process holds a lock on the folder that conflicts with the one asked for.
var ErrInUse = errors.New("another server is using")

// Lock keeps every other process out of the folder.
func (d Dir) Lock() (unlock func() error, err error) { return d.use((*flock.Flock).TryLockContext) }

// Share lets in only other processes that share the folder.
func (d Dir) Share() (unlock func() error, err error) { return d.use((*flock.Flock).TryRLockContext) }

func (d Dir) use(take func(*flock.Flock, context.Context, time.Duration) (bool, error)) (unlock func() error, err error) {
	ctx, stop := context.WithTimeout(context.Background(), lockTimeout)
	defer stop()
	lock := flock.New(d.path(useLock))
	if _, err = take(lock, ctx, lockRetry); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%w %s", ErrInUse, d)
	}
	return lock.Unlock, err
}

// InTurn runs change while no other process that shares the folder does.
func (d Dir) InTurn(ctx context.Context, change func(context.Context) error) error {
	lock := flock.New(d.path(turnLock))
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return err
	}
	return errors.Join(change(ctx), lock.Unlock())
}

// Advertise records a server's address for clients: now, or else once the server whose address is recorded has gone.
func (d Dir) Advertise(address string) (withdraw func() error, err error) {
	lock := flock.New(d.path(addressLock))
	record := func(ctx context.Context, retry time.Duration) error {
		if _, err := lock.TryLockContext(ctx, retry); err != nil {
			return err
		}
		if err := Write(d.ServerURL(), []byte(address+"\n")); err != nil {
			return errors.Join(err, lock.Unlock()) // Holding the lock would make a dead server's address look current.
		}
		return nil
	}
	ctx, stop := context.WithCancel(context.Background())
	var waiting sync.WaitGroup
	withdraw = func() error {
		stop()
		if waiting.Wait(); !lock.Locked() {
			return nil
		}
		return errors.Join(os.RemoveAll(d.ServerURL()), lock.Unlock())
	}
	soon, giveUp := context.WithTimeout(ctx, lockTimeout)
	defer giveUp()
	if err = record(soon, lockRetry); errors.Is(err, context.DeadlineExceeded) {
		waiting.Go(func() { _ = record(ctx, takeOverInterval) }) // If it fails, another server takes over.
		return withdraw, nil
	}
	return withdraw, err
}

// Advertised reports whether the server whose address is recorded is running.
func (d Dir) Advertised() bool {
	lock := flock.New(d.path(addressLock))
	defer func() { _ = lock.Unlock() }()
	free, err := lock.TryRLock()
	return err == nil && !free
}
