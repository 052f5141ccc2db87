//go:build integration

package deploy_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type service struct {
	Command     []string
	Environment map[string]string
	Volumes     []struct{ Type, Source, Target string }
	Ports       []struct {
		HostIP string `json:"host_ip"`
	}
}

func composeConfig(env ...string) *exec.Cmd {
	cmd := exec.Command("docker-compose", "--file", filepath.Join(repository, "deploy/compose.yaml"), "--profile", "demo", "config", "--format", "json")
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, env...)
	return cmd
}

func services(t *testing.T, env ...string) map[string]service {
	t.Helper()
	output, err := composeConfig(append(env, "BACKSTOP_ADMIN_TOKEN="+token)...).Output()
	require.NoError(t, err)
	var project struct{ Services map[string]service }
	require.NoError(t, json.Unmarshal(output, &project))
	return project.Services
}

// mounts pairs each path in the container with a local one.
func (s service) mounts(t *testing.T) (local []string) {
	for _, volume := range s.Volumes {
		if volume.Type != "bind" {
			volume.Source = t.TempDir()
		}
		local = append(local, volume.Target, volume.Source)
	}
	return local
}

func (s service) container(t *testing.T, addresses ...string) container {
	var env []string
	for name, value := range s.Environment {
		env = append(env, name+"="+value)
	}
	return fromImage(t, s.Command, env, append(s.mounts(t), addresses...))
}

func TestComposePublishesOnlyOnLoopbackAndMountsWhatExists(t *testing.T) {
	t.Parallel()
	all := services(t)
	require.Len(t, all, 5)
	for name, s := range all {
		for _, port := range s.Ports {
			assert.Equal(t, "127.0.0.1", port.HostIP, name)
		}
		for pair := range slices.Chunk(s.mounts(t), 2) {
			assert.DirExists(t, pair[1], name)
		}
	}
	grafana := strings.NewReplacer(all["grafana"].mounts(t)...)
	assert.FileExists(t, grafana.Replace(all["grafana"].Environment["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]))
	assert.Contains(t, grafana.Replace(read(t, "deploy/grafana/provisioning/dashboards/backstop.yaml")), "deploy/grafana/dashboards\n")

	output, err := composeConfig().CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "BACKSTOP_ADMIN_TOKEN")
}

func TestTheAlertRulesPassTheirTests(t *testing.T) {
	t.Parallel()
	output, err := exec.Command("promtool", "test", "rules", filepath.Join(repository, "deploy/prometheus/alerts_test.yaml")).CombinedOutput()
	require.NoError(t, err, string(output))
}

// stack is a gateway, its Redis and its traffic, as Compose defines them.
type stack struct {
	admin   string
	traffic container
}

func startStack(t *testing.T, mode string) stack {
	all := services(t, "BACKSTOP_MODE="+mode)
	agents, admin, model := freeAddress(t), freeAddress(t), freeAddress(t)
	addresses := []string{
		"redis:6379", startRedis(t, all["redis"].Command), "0.0.0.0:9464", admin,
		"0.0.0.0:8080", agents, "gateway:8080", agents, "0.0.0.0:8090", model, "traffic:8090", model,
	}
	gateway := all["gateway"].container(t, addresses...)
	gateway.start(t)
	gateway.awaitHealth(t)
	return stack{admin, all["traffic"].container(t, addresses...)}
}

type prometheus struct{ url string }

// startPrometheus changes the real configuration's addresses, and scrapes faster.
func startPrometheus(t *testing.T, targets ...string) prometheus {
	dir, address := t.TempDir(), freeAddress(t)
	write(t, dir, "alerts.yaml", read(t, "deploy/prometheus/alerts.yaml"))
	write(t, dir, "prometheus.yaml", strings.NewReplacer(
		"gateway:9464", strings.Join(targets, `", "`), "/run/secrets/admin_token", write(t, dir, "token", token), "scrape_interval: 5s", "scrape_interval: 1s",
	).Replace(read(t, "deploy/prometheus/prometheus.yaml")))
	command := slices.Concat([]string{"prometheus", "--web.listen-address=" + address}, services(t)["prometheus"].Command)
	container{command: command, local: []string{"/etc/prometheus", dir, "=/prometheus", "=" + t.TempDir()}}.start(t)
	await(t, "Prometheus", func() bool {
		status, _ := call(t, http.MethodGet, "http://"+address+"/-/ready", "", "")
		return status == http.StatusOK
	})
	return prometheus{"http://" + address}
}

// values fills in Grafana's variables, and returns the results that are numbers.
func (p prometheus) values(t *testing.T, query string) (values []float64) {
	t.Helper()
	query = strings.NewReplacer("$agent", ".*", "$__rate_interval_ms", "60000", "$__rate_interval", "1m").Replace(query)
	status, body := call(t, http.MethodGet, p.url+"/api/v1/query?query="+url.QueryEscape(query), "", "")
	require.Equal(t, http.StatusOK, status, "%s\n%s", query, body)
	var answer struct {
		Data struct {
			Result []struct{ Value [2]json.RawMessage }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(body), &answer))
	for _, result := range answer.Data.Result {
		if text := strings.Trim(string(result.Value[1]), `"`); text != "NaN" && text != "+Inf" {
			value, err := strconv.ParseFloat(text, 64)
			require.NoError(t, err)
			values = append(values, value)
		}
	}
	return values
}

func TestEveryPanelHasDataUnderTheDemosTraffic(t *testing.T) {
	t.Parallel()
	enforcing, shadow := startStack(t, "enforce"), startStack(t, "shadow")
	server := startPrometheus(t, enforcing.admin, shadow.admin)
	await(t, "both targets", func() bool { return len(server.values(t, "up == 1")) == 2 })
	enforcing.traffic.start(t)
	shadow.traffic.exitCode = 1 // the demo expects blocks, and says so when it ends
	shadow.traffic.start(t)

	var dashboard struct {
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr string }
		}
	}
	source := read(t, "deploy/grafana/dashboards/backstop.json")
	require.NoError(t, json.Unmarshal([]byte(source), &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	for _, panel := range dashboard.Panels {
		require.Equal(t, panel.Type == "row", len(panel.Targets) == 0, panel.Title)
		for _, target := range panel.Targets {
			await(t, "data in "+panel.Title+": "+target.Expr, func() bool { return len(server.values(t, target.Expr)) > 0 })
		}
	}
	// A misspelt name on one side of an `or` would still leave data.
	for _, name := range regexp.MustCompile(`\b(backstop|process)_\w+[{\[ "]`).FindAllString(source+read(t, "deploy/prometheus/alerts.yaml"), -1) {
		assert.NotEmpty(t, server.values(t, name[:len(name)-1]), name)
	}

	// No series existed at the first scrape, so increase() alone would miss the first burst of every rule.
	query := func(title string) string {
		for _, panel := range dashboard.Panels {
			if panel.Title == title {
				return panel.Targets[0].Expr
			}
		}
		return ""
	}
	assert.InDelta(t, 1, server.values(t, "("+query("Completions")+") / sum(backstop_completions_total)")[0], 1e-9)
	assert.Positive(t, server.values(t, query("Intercept rate"))[0])
	assert.Positive(t, server.values(t, query("Shadow rate"))[0])

	// The traffic must outlive the demo's three stages, in which shadow mode blocks nothing.
	before := server.values(t, "sum(backstop_completions_total)")[0]
	time.Sleep(2 * time.Second)
	await(t, "more traffic", func() bool { return server.values(t, "sum(backstop_completions_total)")[0] > before })
}
