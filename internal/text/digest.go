package text

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
)

// Digest names a list of texts in 32 hex digits, without showing them.
func Digest(parts ...string) string {
	joined := make([]byte, 0, 256)
	for _, part := range parts {
		joined = append(append(strconv.AppendInt(joined, int64(len(part)), 10), ':'), part...)
	}
	sum := sha256.Sum256(joined)
	return hex.EncodeToString(sum[:16])
}
