package hadoop_test

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"github.com/starling/starling/ring/ringtest"
	"github.com/starling/starling/simulate/rig"
)

// starling is three peer processes, and their binary as a client.
type starling struct {
	*rig.Cluster
	binary, work string
	tokens       map[string]string
}

func startStarling(t *testing.T, work string) *starling {
	s := &starling{binary: rig.Build(t), work: work, tokens: map[string]string{}}
	s.Cluster = rig.Start(t, s.binary, 3, "--memory", "256MiB", "--reserve", "64MiB")
	return s
}

func (s *starling) address() string { return string(s.Peers[0].Address) }

func (s *starling) run(t *testing.T, user string, args []string, stdin []byte) answer {
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), s.binary, args...)
	command.Dir, command.Env = s.work, append(environment(), s.credentials(t, user)...)
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(stdin), &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	return answer{Code: command.ProcessState.ExitCode(), Stdout: stdout.Bytes(), Stderr: stderr.Bytes()}
}

func (s *starling) credentials(t *testing.T, user string) []string {
	if user == superuser {
		return s.Env()
	}
	if s.tokens[user] == "" {
		token, complaint, err := s.Try("token", "create", user, "--groups", groups[user])
		if err != nil {
			t.Log(complaint)
		}
		ringtest.Must(t, err)
		s.tokens[user] = strings.TrimSpace(string(token))
	}
	return []string{"PEER_ADDR=" + s.address(), "PEER_TOKEN=" + s.tokens[user]}
}
