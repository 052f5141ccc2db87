//go:build integration

package deploy_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

type manifests struct {
	sets       map[string]appsv1.StatefulSet
	services   map[string]corev1.Service
	configMaps map[string]corev1.ConfigMap
	budgets    map[string]policyv1.PodDisruptionBudget
}

// decode refuses any field that Kubernetes' own type doesn't have.
func decode[Object any](t *testing.T, document, name string, into map[string]Object) {
	t.Helper()
	var object Object
	require.NoError(t, yaml.UnmarshalStrict([]byte(document), &object))
	into[name] = object
}

func readManifests(t *testing.T) manifests {
	m := manifests{map[string]appsv1.StatefulSet{}, map[string]corev1.Service{}, map[string]corev1.ConfigMap{}, map[string]policyv1.PodDisruptionBudget{}}
	var kustomization struct{ Resources []string }
	require.NoError(t, yaml.Unmarshal([]byte(read(t, "deploy/kubernetes/kustomization.yaml")), &kustomization))
	for _, file := range kustomization.Resources {
		for document := range strings.SplitSeq(read(t, "deploy/kubernetes/"+file), "\n---\n") {
			var head metav1.PartialObjectMetadata
			require.NoError(t, yaml.Unmarshal([]byte(document), &head))
			switch kind := head.APIVersion + " " + head.Kind; kind {
			case "apps/v1 StatefulSet":
				decode(t, document, head.Name, m.sets)
			case "v1 Service":
				decode(t, document, head.Name, m.services)
			case "v1 ConfigMap":
				decode(t, document, head.Name, m.configMaps)
			case "policy/v1 PodDisruptionBudget":
				decode(t, document, head.Name, m.budgets)
			default:
				require.FailNow(t, "no type to check it against", kind)
			}
		}
	}
	return m
}

// project lays files out as the kubelet does, and swaps them all at once when called again.
func project(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	version, err := os.MkdirTemp(dir, "..version") //nolint:usetesting // it must lie inside dir, as the kubelet's does
	require.NoError(t, err)
	for name, content := range files {
		write(t, version, name, content)
	}
	require.NoError(t, os.Symlink(filepath.Base(version), filepath.Join(dir, "..data_tmp")))
	require.NoError(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
	for name := range files {
		if err := os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)); !os.IsExist(err) {
			require.NoError(t, err)
		}
	}
	return dir
}

func TestServicesAndBudgetsSelectTheirPods(t *testing.T) {
	t.Parallel()
	m := readManifests(t)
	require.Len(t, m.services, 3)
	for name, service := range m.services {
		pod := m.sets[service.Spec.Selector["app.kubernetes.io/name"]].Spec.Template
		require.Equal(t, pod.Labels, service.Spec.Selector, name)
		for _, port := range service.Spec.Ports {
			assert.Contains(t, pod.Spec.Containers[0].Ports, corev1.ContainerPort{Name: port.TargetPort.StrVal, ContainerPort: port.Port}, name)
		}
	}
	for name, set := range m.sets {
		assert.Equal(t, set.Spec.Template.Labels, set.Spec.Selector.MatchLabels, name)
		assert.Equal(t, corev1.ClusterIPNone, m.services[set.Spec.ServiceName].Spec.ClusterIP, name)
	}
	assert.Equal(t, m.sets["backstop"].Spec.Selector, m.budgets["backstop"].Spec.Selector)
}

const agentKey = "the-support-agents-own-key"

// documentedSecret has the keys that the manual's command makes.
func documentedSecret(t *testing.T) map[string]string {
	values := map[string]string{"admin-token": token, "upstream-key": "the-providers-key", "agent-keys": "support=" + agentKey, "redis-password": "a-password"}
	secret := map[string]string{}
	for _, match := range regexp.MustCompile(`--from-literal=([\w-]+)=`).FindAllStringSubmatch(read(t, "docs/deployment.md"), -1) {
		secret[match[1]] = values[match[1]]
	}
	return secret
}

type pod struct{ agents, admin, policy string }

func startPod(t *testing.T, m manifests, addresses ...string) pod {
	spec := m.sets["backstop"].Spec
	gateway := spec.Template.Spec.Containers[0]
	dirs := map[string]string{spec.VolumeClaimTemplates[0].Name: t.TempDir()}
	for _, volume := range spec.Template.Spec.Volumes {
		if volume.ConfigMap != nil {
			dirs[volume.Name] = project(t, t.TempDir(), m.configMaps[volume.ConfigMap.Name].Data)
		} else {
			dirs[volume.Name] = project(t, t.TempDir(), documentedSecret(t))
		}
	}
	local, ports := addresses, map[string]string{}
	for _, mount := range gateway.VolumeMounts {
		require.Contains(t, dirs, mount.Name)
		local = append(local, mount.MountPath, dirs[mount.Name])
	}
	for _, port := range gateway.Ports {
		ports[port.Name] = freeAddress(t)
		local = append(local, "0.0.0.0:"+strconv.Itoa(int(port.ContainerPort)), ports[port.Name])
	}
	var env []string
	for _, variable := range gateway.Env {
		env = append(env, variable.Name+"="+variable.Value)
	}
	fromImage(t, gateway.Args, env, local).start(t)

	for _, probe := range []*corev1.Probe{gateway.StartupProbe, gateway.LivenessProbe, gateway.ReadinessProbe} {
		await(t, probe.HTTPGet.Path, func() bool {
			status, _ := call(t, http.MethodGet, "http://"+ports[probe.HTTPGet.Port.StrVal]+probe.HTTPGet.Path, "", "")
			return status == http.StatusOK
		})
	}
	require.FileExists(t, filepath.Join(dirs["outbox"], "backstop.db"))
	return pod{"http://" + ports["agents"], "http://" + ports["admin"], dirs["policy"]}
}

func TestTwoPodsShareRecordsAndFollowTheConfigMap(t *testing.T) {
	t.Parallel()
	m := readManifests(t)
	require.EqualValues(t, 2, *m.sets["backstop"].Spec.Replicas)
	redis := m.sets["backstop-redis"].Spec.Template.Spec.Containers[0]
	password := documentedSecret(t)[redis.Env[0].ValueFrom.SecretKeyRef.Key]
	standIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer the-providers-key", r.Header.Get("Authorization"))
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"id":"1","choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":"It is 4242 4242 4242 4242."}}]}`)
	}))
	defer standIn.Close()
	addresses := []string{
		"https://api.openai.com", standIn.URL,
		"backstop-redis:6379", startRedis(t, append(redis.Command, redis.Args...), "$("+redis.Env[0].Name+")", password),
	}
	first, second := startPod(t, m, addresses...), startPod(t, m, addresses...)
	shows := func(p pod, path, text string) {
		await(t, text+" in "+path, func() bool {
			_, body := call(t, http.MethodGet, p.admin+path, token, "")
			return strings.Contains(body, text)
		})
	}

	status, reply := call(t, http.MethodPost, first.agents+"/v1/chat/completions", agentKey, `{"model":"m","messages":[{"role":"user","content":"My card?"}]}`)
	require.Equal(t, http.StatusOK, status, reply)
	assert.NotContains(t, reply, "4242 4242")
	shows(second, "/v1/penalties?agent=support", "sensitive_data")

	project(t, second.policy, map[string]string{"policy.yaml": "rules:\n  sensitive_data: {reply: An edited reply.}\n"})
	shows(second, "/v1/policy", "An edited reply.")
}
