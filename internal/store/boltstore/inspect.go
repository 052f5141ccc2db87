package boltstore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"runtime/debug"
	"syscall"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// ErrDamaged reports a file that is cut short, corrupt, or no store at all.
var ErrDamaged = errors.New("the file is damaged")

// inspect reads an existing file through without writing to it. bbolt trusts
// its file, and meets damage with a panic, at whichever request first touches it.
func inspect(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Size() == 0:
		return damaged(errors.New("it is empty"))
	}
	db, err := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: true, Timeout: lockWait})
	if _, systems := errors.AsType[syscall.Errno](err); systems || errors.Is(err, bolterrors.ErrTimeout) {
		return err
	}
	if err == nil {
		defer db.Close()
		err = db.View(checkPages)
	}
	if err != nil {
		return damaged(err)
	}
	return nil
}

func damaged(cause error) error {
	return fmt.Errorf("%w (%w), and was left as it is. Restore it from a backup, or move it away to start without "+
		"its penalties, actions and conversation memory, in which case orders that were paid can be paid again", ErrDamaged, cause)
}

func checkPages(tx *bolt.Tx) (err error) {
	info, err := os.Stat(tx.DB().Path())
	if err != nil {
		return err
	} else if info.Size() < tx.Size() {
		return fmt.Errorf("it is cut short, at %d of %d bytes", info.Size(), tx.Size())
	}
	// Check runs in a goroutine of its own, where a wild offset would be fatal. This walk meets it first.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a page can't be read: %v", cause)
		}
	}()
	if err := touch(tx.Cursor().Bucket(), tx.Size()); err != nil {
		return err
	}
	for problem := range tx.Check() {
		if err == nil {
			err = problem
		}
	}
	return err
}

// touch reads both ends of every key and value in a bucket, and in those beneath it.
func touch(bucket *bolt.Bucket, fileSize int64) error {
	return bucket.ForEach(func(key, value []byte) error {
		if len(key) == 0 || len(key) > bolt.MaxKeySize || int64(len(value)) > fileSize {
			return errors.New("a row has an impossible size")
		}
		for _, part := range [][]byte{key, value} {
			if len(part) > 0 {
				runtime.KeepAlive(part[0] ^ part[len(part)-1])
			}
		}
		if value != nil {
			return nil
		} else if inner := bucket.Bucket(key); inner != nil {
			return touch(inner, fileSize)
		}
		return nil
	})
}
