package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// proxy is one running process, pinned to core 0.
type proxy struct {
	name, address, dir string
	// headers are those that its requests need.
	headers map[string]string
	process *exec.Cmd
	// redis is nil unless it has a server of its own, which runs on the other core.
	redis   *exec.Cmd
	results map[string]result
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func startProxy(name, tools, upstream string) (_ *proxy, err error) {
	p := &proxy{name: name}
	if p.address, err = freeAddress(); err != nil {
		return nil, err
	} else if p.dir, err = os.MkdirTemp("", "backstop-bench"); err != nil {
		return nil, err
	}
	command, err := p.command(name, tools, upstream)
	if err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(p.dir, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()

	p.process = exec.Command("taskset", append([]string{"-c", "0"}, command...)...)
	p.process.Stdout, p.process.Stderr = log, log
	p.process.Env = append(os.Environ(), "NODE_ENV=production", "DO_NOT_TRACK=1", "HF_HUB_OFFLINE=1", "LITELLM_LOG=ERROR", "LITELLM_TELEMETRY=False",
		"LITELLM_LOCAL_MODEL_COST_MAP=True", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS=True", "LITELLM_LOCAL_BLOG_POSTS=True", "LITELLM_LOCAL_POLICY_TEMPLATES=True")
	if err := p.process.Start(); err != nil {
		return nil, err
	}
	for started := time.Now(); time.Since(started) < 2*time.Minute; time.Sleep(100 * time.Millisecond) {
		if conn, err := net.Dial("tcp", p.address); err == nil {
			return p, conn.Close()
		} else if p.memory() == 0 {
			break
		}
	}
	defer p.stop()
	return nil, fmt.Errorf("it didn't start:\n%s", p.log())
}

func (p *proxy) command(name, tools, upstream string) ([]string, error) {
	host, port, _ := strings.Cut(p.address, ":")
	name, variant, _ := strings.Cut(name, "+")
	switch kind, _, _ := strings.Cut(name, "-"); kind {
	case "backstop":
		command := []string{filepath.Join(tools, name), "serve", "--upstream", "http://" + upstream + "/v1", "--listen", p.address, "--admin-listen", "127.0.0.1:0", "--data", p.dir}
		if variant != "judge" {
			command = append(command, "--judge", "off")
		}
		if variant != "redis" {
			return command, nil
		}
		address, err := freeAddress()
		_, redisPort, _ := strings.Cut(address, ":")
		p.redis = exec.Command("redis-server", "--bind", host, "--port", redisPort, "--dir", p.dir, "--appendonly", "yes")
		return append(command, "--redis", "redis://"+address), errors.Join(err, p.redis.Start())
	case "nginx":
		config, err := p.configure("nginx.conf", upstream)
		return []string{"nginx", "-p", p.dir, "-e", "stderr", "-c", config}, err
	case "litellm":
		config, err := p.configure("litellm.yaml", upstream)
		return []string{filepath.Join(tools, "python/bin/litellm"), "--config", config, "--host", host, "--port", port}, err
	case "portkey":
		p.headers = map[string]string{"x-portkey-config": `{"provider":"openai","api_key":"bench","custom_host":"http://` + upstream + `/v1",` +
			`"output_guardrails":[{"default.regexMatch":{"rule":"\\d{4} \\d{4} \\d{4} \\d{4}","not":true},"deny":false}]}`}
		server := filepath.Join(tools, "node_modules/@portkey-ai/gateway/build/start-server.js")
		return []string{"node", "--require", "./peers/loopback.cjs", server, "--port=" + port, "--headless"}, nil
	}
	return nil, errors.New("no such proxy")
}

func (p *proxy) configure(name, upstream string) (string, error) {
	template, err := os.ReadFile(filepath.Join("peers", name))
	if err != nil {
		return "", err
	}
	path := filepath.Join(p.dir, name)
	return path, os.WriteFile(path, []byte(strings.NewReplacer("UPSTREAM", upstream, "LISTEN", p.address).Replace(string(template))), 0o600)
}

func (p *proxy) stop() {
	for _, started := range []*exec.Cmd{p.process, p.redis} {
		// Either fails only if the process has ended by itself.
		if started != nil {
			_ = started.Process.Kill()
			_ = started.Wait()
		}
	}
	_ = os.RemoveAll(p.dir)
}

func (p *proxy) log() string {
	content, _ := os.ReadFile(filepath.Join(p.dir, "log")) // only ever added to another error
	return string(content[max(0, len(content)-2000):])
}

// cpu returns the time that all of its threads have run, in the kernel too.
func (p *proxy) cpu() (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.process.Process.Pid))
	for _, thread := range threads {
		total += time.Duration(figureIn(thread, 0))
	}
	return total
}

// memory returns resident bytes.
func (p *proxy) memory() int64 {
	return figureIn(fmt.Sprintf("/proc/%d/statm", p.process.Process.Pid), 1) * int64(os.Getpagesize())
}

// figureIn reads one field of a file under /proc, or 0 if the process has ended.
func figureIn(file string, field int) (n int64) {
	content, _ := os.ReadFile(file)
	if fields := strings.Fields(string(content)); field < len(fields) {
		n, _ = strconv.ParseInt(fields[field], 10, 64)
	}
	return n
}
