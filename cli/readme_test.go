package cli_test

import (
	"bufio"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/starling/starling/jobs/s3/s3test"
	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/simulate/process"
	"github.com/starling/starling/simulate/rig"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```[a-z]*\n(.*?)^```")
	comment     = regexp.MustCompile(`\s+# .*`)
)

// TestReadme gives each line of the README's examples to a shell. It fills in the secret and the first machine's
// address, keeps the output of the first line out of the checkout, and leaves out the line that runs the tests.
func TestReadme(t *testing.T) {
	text, err := os.ReadFile("../README.md")
	ringtest.Must(t, err)
	bucket := s3test.Start(t)
	r := newReader(t)
	var printed strings.Builder
	for _, block := range fencedBlock.FindAllStringSubmatch(string(text), -1) {
		for line := range strings.Lines(block[1]) {
			printed.WriteString(r.follow(strings.TrimSpace(comment.ReplaceAllString(line, ""))))
		}
	}

	for _, want := range []string{"\nsea\t2\n", "3 of 3 peers alive"} {
		if !strings.Contains(printed.String(), want) {
			t.Errorf("the examples did not print %q:\n%s", want, &printed)
		}
	}
	for line, want := range map[string]string{
		"cat out/part-*": `(?m)^Starling\t\d+$`, "peer fs cat '/hosts/part-*'": `\A *2 alpha\s+1 beta\s*\z`, "peer fs cat '/words/part-*'": `2 sea`,
	} {
		if got := r.follow(line); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s printed %.200q, which does not match %s", line, got, want)
		}
	}
	if index := strings.Join(slices.Collect(maps.Values(bucket.Objects("index/"))), ""); !strings.Contains(index, "sea\ta.txt:1,b.txt:1\n") {
		t.Errorf("the index in the bucket is %q", index)
	}
}

// reader follows the README. Each machine is a home directory and a port on loopback.
type reader struct {
	t        *testing.T
	dir, bin string
	first    []string // the variables of the first machine
	// filled has the secret and the address that the first machine printed.
	filled *strings.Replacer
}

// newReader lays out the files that the README takes its reader to have.
func newReader(t *testing.T) *reader {
	r := &reader{t: t, dir: t.TempDir(), bin: t.TempDir()}
	r.first = r.newMachine()
	for name, content := range map[string]string{
		"books/a.txt": "the sea\n", "books/b.txt": "a sea\n", "logs/today": "alpha /\nbeta /\nalpha /about\n",
		"map.py": "#!/bin/sh\ntr ' ' '\\n'\n", "reduce.py": "#!/bin/sh\nuniq -c\n",
	} {
		name = filepath.Join(r.dir, name)
		ringtest.Must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		ringtest.Must(t, os.WriteFile(name, []byte(content), 0o700))
	}
	ringtest.Must(t, os.Rename(rig.BuildCommand(t, "jobs/examples/invertedindex"), filepath.Join(r.dir, "myjob")))
	return r
}

func (r *reader) newMachine() []string {
	address, err := process.FreeAddress()
	ringtest.Must(r.t, err)
	return []string{"HOME=" + r.t.TempDir(), "XDG_CACHE_HOME=", "PEER_LISTEN=" + string(address), "PEER_HTTP=127.0.0.1:0", "PEER_RESERVE=64MiB"}
}

// follow returns what a line prints, unless it is one that keeps running.
func (r *reader) follow(line string) string {
	switch {
	case line == "" || line == "go test ./...":
	case strings.HasSuffix(line, "peer demo"):
		_, stop := r.launch(r.shell(line, r.first), `http://127\.0\.0\.1:\d+`)
		stop()
	case line == "peer join":
		found, _ := r.launch(r.shell(line, r.first), `PEER_SECRET=(\S+) peer join (\S+)`)
		r.filled = strings.NewReplacer("...", found[1], "HOST", found[2])
	case strings.Contains(line, "peer join HOST"):
		for range 2 {
			r.launch(r.shell(r.filled.Replace(line), r.newMachine()), "peer is ready")
		}
		r.follow("peer fs put logs /logs") // which the README takes a cluster to hold
	default:
		printed, err := r.shell(line, r.first).CombinedOutput()
		if err != nil {
			r.t.Fatalf("%s: %v\n%s", line, err, printed)
		}
		return string(printed)
	}
	return ""
}

// shell runs Go's commands in the checkout, and the others with the peer that "go install" has made.
func (r *reader) shell(line string, machine []string) *exec.Cmd {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "PEER_") })
	dir := r.dir
	if strings.HasPrefix(line, "go ") {
		dir, machine = "..", []string{"GOBIN=" + r.bin}
		line = strings.Replace(line, " out", " "+filepath.Join(r.dir, "out"), 1)
	} else {
		line = "PATH=" + r.bin + ":/usr/bin:/bin; " + line
	}
	command := exec.Command("sh", "-c", line)
	command.Dir, command.Env = dir, slices.Concat(env, machine)
	return command
}

// launch returns once a command has printed a match of the pattern. stop, or the end of the test, presses Ctrl-C.
func (r *reader) launch(command *exec.Cmd, pattern string) (match []string, stop func()) {
	output, input, err := os.Pipe()
	ringtest.Must(r.t, err)
	command.Stdout, command.Stderr, command.SysProcAttr = input, input, &syscall.SysProcAttr{Setpgid: true}
	ringtest.Must(r.t, command.Start())
	ringtest.Must(r.t, input.Close())
	matches, ended := make(chan []string, 1), make(chan struct{})
	go func() { // the pipe ends only when every process under the shell has
		defer close(ended)
		defer close(matches)
		defer output.Close()
		awaited, found := regexp.MustCompile(pattern), []string(nil)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if r.t.Log(lines.Text()); found == nil {
				if found = awaited.FindStringSubmatch(lines.Text()); found != nil {
					matches <- found
				}
			}
		}
	}()
	stop = sync.OnceFunc(func() {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGINT) // fails only if they have all ended
		<-ended
		_ = command.Wait() // the shell dies of the signal
	})
	r.t.Cleanup(stop)
	if match = <-matches; match == nil {
		r.t.Fatalf("%v ended without printing %s", command.Args, pattern)
	}
	return match, stop
}
