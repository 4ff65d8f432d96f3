package hcp

import (
	"context"
	"encoding/json"
	"net/url"

	"github.com/hashicorp/go-tfe"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/engine"
	"github.com/terraplane/provider-terraplane/internal/executor"
)

func (s *session) copyCurrentState(ctx context.Context) error {
	ws, err := s.read(ctx)
	if err != nil {
		return err
	}
	return s.copyState(ctx, ws)
}

// copyState keeps the record's state and outputs current. The state itself has
// the outputs at once, and with every digit, so the API's are only a fallback.
func (s *session) copyState(ctx context.Context, ws *tfe.Workspace) error {
	current := ws.CurrentStateVersion
	if current == nil || current.ID == s.Site.StateVersion {
		return nil
	}
	data, err := s.downloadState(ctx, current.ID)
	if isPassing(err) {
		return err
	}
	parts, _, _ := executor.StateParts(data, s.job.Redactor)
	if parts == nil { // The token may not read it, or it is too large or encrypted.
		outputs, err := s.readOutputs(ctx, ws.ID)
		if err != nil {
			return failed(err, "read the outputs of workspace %s", ws.Name)
		}
		parts = map[string][]byte{executor.StatePart: nil, executor.OutputsPart: outputs.Encode(s.job.Redactor)}
	}
	s.job.Record.Stage(parts)
	s.Site.StateVersion = current.ID
	return nil
}

func (s *session) downloadState(ctx context.Context, versionID string) (data []byte, err error) {
	version, err := s.api.StateVersions.Read(ctx, versionID)
	if err == nil && version.DownloadURL != "" {
		data, err = s.api.StateVersions.Download(ctx, version.DownloadURL)
	}
	return data, failed(err, "read state version %s", versionID)
}

// An output is decoded here because go-tfe rounds large numbers.
type output struct {
	ID         string
	Attributes struct {
		Name string
		engine.Output
	}
}

// readOutputs fails with a 503 while they are being extracted. It leaves out
// those that the token may not see.
func (s *session) readOutputs(ctx context.Context, workspaceID string) (executor.Outputs, error) {
	listed, err := everyPage(func(page tfe.ListOptions) ([]output, *tfe.Pagination, error) {
		var list struct {
			Data []output
			Meta struct{ Pagination *tfe.Pagination }
		}
		body, err := s.get(ctx, "workspaces/"+url.PathEscape(workspaceID)+"/current-state-version-outputs", &page)
		if err == nil {
			err = decode(body, &list)
		}
		return list.Data, list.Meta.Pagination, err
	})
	if err != nil && !notFound(err) {
		return nil, err
	}
	outputs := executor.Outputs{}
	for _, o := range listed {
		one := struct{ Data output }{o}
		if o.Attributes.Sensitive {
			body, err := s.get(ctx, "state-version-outputs/"+url.PathEscape(o.ID), nil)
			if err == nil {
				err = decode(body, &one)
			}
			if notFound(err) {
				continue
			}
			if err != nil {
				return nil, err
			}
		}
		outputs[o.Attributes.Name] = one.Data.Attributes.Output
	}
	return outputs, nil
}

func decode[T any](body []byte, into *T) error {
	if json.Unmarshal(body, into) != nil {
		return errors.New("the reply is not the JSON of outputs") // The decoder's error may quote one.
	}
	return nil
}
