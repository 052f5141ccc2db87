package replay_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/replay"
)

func BenchmarkReplay(b *testing.B) {
	for _, domain := range []string{"retail", "airline"} {
		b.Run(domain, func(b *testing.B) {
			run, files := exampleReplay(b, domain, "default")
			turns := 0
			for b.Loop() {
				require.NoError(b, run.Run(b.Context(), files.Entries(), func(result replay.Result) error {
					turns += len(result.Turns)
					return result.Err
				}))
			}
			b.ReportMetric(float64(turns)/b.Elapsed().Seconds(), "turns/s")
		})
	}
}
