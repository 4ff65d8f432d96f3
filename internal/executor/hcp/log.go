package hcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

var (
	decoration    = regexp.MustCompile("\x1b\\[[0-9;]*[A-Za-z]|[\x02\x03\r]")
	plannedChange = regexp.MustCompile(`^  # (.+?) (?:\(deposed object \w+\) )?(?:will be (?:created|updated|destroyed|replaced)|must be replaced|is tainted)`)
)

// A runLog is the log of a plan or an apply, without secrets.
type runLog struct {
	text string

	// errors is the text of its errors, and resources are those that it would change.
	errors    string
	resources []string
}

func (s *session) log(text string) { _, _ = io.WriteString(s.job.Log, text) }

// readLog reads a log once: go-tfe's reader would poll. A log that cannot be had
// is no reason to fail a run, so its only error is one to try again after.
func (s *session) readLog(ctx context.Context, logURL string) (runLog, error) {
	if logURL == "" {
		return runLog{}, nil
	}
	data, err := s.download(ctx, logURL)
	switch err = failed(err, "read the log"); {
	case err == nil:
		return parseLog(string(data), s.job.Redactor.String), nil
	case s.worthRetrying(err):
		return runLog{}, err
	}
	return runLog{text: s.job.Redactor.String(fmt.Sprintf("See %s: %v.\n", s.job.Report.Run.URL, err))}, nil
}

func (s *session) download(ctx context.Context, from string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, from, nil)
	if err != nil {
		return nil, err
	}
	resp, err := s.api.http.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return io.ReadAll(resp.Body)
}

// parseLog reads both forms that a workspace can choose: text, and JSON lines.
func parseLog(raw string, redact func(string) string) runLog {
	var text, failures strings.Builder
	var resources []string
	inError := false
	for line := range strings.Lines(decoration.ReplaceAllString(raw, "")) {
		var entry logEntry
		if strings.HasPrefix(line, "{") && json.Unmarshal([]byte(line), &entry) == nil && entry.Message != "" {
			line, inError = entry.text(), false
			if entry.Type == "planned_change" && !slices.Contains([]string{"noop", "read", "move", "import"}, entry.Change.Action) {
				resources = append(resources, redact(entry.Change.Resource.Addr))
			}
		} else if match := plannedChange.FindStringSubmatch(line); match != nil {
			resources = append(resources, redact(match[1]))
		}
		text.WriteString(line)

		bare := strings.TrimSpace(strings.TrimLeft(line, "│╷╵"))
		switch {
		case strings.HasPrefix(bare, "Error: "):
			inError = true
		case strings.HasPrefix(bare, "Warning: "), strings.HasPrefix(bare, "Operation failed: "):
			inError = false
		}
		if inError && bare != "" {
			failures.WriteString(bare + "\n")
		}
	}
	slices.Sort(resources)
	return runLog{text: redact(text.String()), errors: redact(strings.TrimSpace(failures.String())), resources: slices.Compact(resources)}
}

type logEntry struct {
	Message string `json:"@message"`
	Type    string
	Change  struct {
		Action   string
		Resource struct{ Addr string }
	}
	Diagnostic struct {
		Detail, Address string
		Range           struct {
			Filename string
			Start    struct{ Line int }
		}
	}
}

func (e logEntry) text() string {
	d, text := e.Diagnostic, e.Message+"\n"
	if d.Range.Filename != "" {
		text += fmt.Sprintf("  in %s (%s:%d)\n", cmp.Or(d.Address, "the module"), d.Range.Filename, d.Range.Start.Line)
	}
	if d.Detail != "" {
		text += d.Detail + "\n"
	}
	return text
}
