//go:build integration

package notify

import (
	"bufio"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheExampleReceiverTakesOnlySignedEvents(t *testing.T) {
	receiver := exec.CommandContext(t.Context(), "python3", "../../examples/receive_webhooks.py", "0")
	receiver.Env = append(os.Environ(), "BACKSTOP_WEBHOOK_SECRET="+secret)
	output, err := receiver.StdoutPipe()
	require.NoError(t, errors.Join(err, receiver.Start()))
	t.Cleanup(func() { _ = receiver.Wait() })
	lines := bufio.NewScanner(output)
	require.True(t, lines.Scan())
	address := lines.Text()

	forger, err := New(address, "whsec_b3RoZXI=", nil, slog.Default())
	require.NoError(t, err)
	require.ErrorContains(t, forger.send(t.Context(), "msg_1", []byte(`{"type":"forged","text":""}`)), "401")

	webhook, _ := running(t, t.TempDir(), address)
	require.NoError(t, webhook.Post(t.Context(), ApprovalRequested(held)))
	require.True(t, lines.Scan())
	assert.Equal(t, "approval.requested "+ApprovalRequested(held).Text, lines.Text())
}
