package redistest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

// Sentinel is a primary and its replica under one sentinel, which promotes the
// replica soon after Primary is killed.
type Sentinel struct {
	URL              string
	Primary, Replica *Server
}

// StartSentinel returns once a failover would succeed.
func StartSentinel(t testing.TB) *Sentinel {
	t.Helper()
	const name = "backstop"
	primary := Start(t, "--repl-diskless-sync-delay", "0")
	replica := Start(t, "--replicaof", "127.0.0.1", primary.port())
	replication := primary.Client()
	require.Eventually(t, func() bool {
		return strings.Contains(replication.Info(t.Context(), "replication").Val(), "state=online")
	}, patience, poll, "the replica did not sync")

	port := freePort(t)
	config := fmt.Sprintf("port %s\nsentinel monitor %[2]s 127.0.0.1 %[3]s 1\n"+
		"sentinel down-after-milliseconds %[2]s 1500\nsentinel failover-timeout %[2]s 5000\n", port, name, primary.port())
	sentinel := launch(t, "redis-server", port, config, []string{"--sentinel"})
	watcher := redis.NewSentinelClient(&redis.Options{Addr: sentinel.Addr})
	defer watcher.Close()
	require.Eventually(t, func() bool {
		replicas := watcher.Replicas(t.Context(), name).Val()
		return len(replicas) == 1 && replicas[0]["master-link-status"] == "ok"
	}, patience, poll, "the sentinel did not find the replica")
	return &Sentinel{URL: "redis+sentinel://" + sentinel.Addr + "?master_name=" + name, Primary: primary, Replica: replica}
}

// Cluster is three primaries that share the slots.
type Cluster struct {
	URL   string
	Nodes []*Server
}

// StartCluster returns once every node serves its slots.
func StartCluster(t testing.TB) *Cluster {
	t.Helper()
	const nodes, slots = 3, 16384
	cluster := &Cluster{}
	var firstBus string
	for i := range nodes {
		bus := freePort(t)
		node := Start(t, "--cluster-enabled", "yes", "--cluster-port", bus)
		client := node.Client()
		require.NoError(t, client.ClusterAddSlotsRange(t.Context(), i*slots/nodes, (i+1)*slots/nodes-1).Err())
		if i == 0 {
			firstBus, cluster.URL = bus, "redis+cluster://"+node.Addr
		} else {
			require.NoError(t, client.Do(t.Context(), "cluster", "meet", "127.0.0.1", cluster.Nodes[0].port(), firstBus).Err())
		}
		cluster.Nodes = append(cluster.Nodes, node)
	}
	for _, node := range cluster.Nodes {
		client := node.Client()
		require.Eventually(t, func() bool {
			return strings.Contains(client.ClusterInfo(t.Context()).Val(), "cluster_state:ok")
		}, patience, poll, "the cluster did not form")
	}
	return cluster
}
