package hcp

import (
	"slices"

	"github.com/hashicorp/go-tfe"

	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

// changeTriggers adds to update the settings that say which runs HCP Terraform starts by itself.
func changeTriggers(settings snapshot.HCPSettings, ws *tfe.Workspace, update *tfe.WorkspaceUpdateOptions) {
	update.SpeculativeEnabled = ifSet(settings.SpeculativePlans, ws.SpeculativeEnabled)
	update.FileTriggersEnabled = ifSet(settings.FileTriggers, ws.FileTriggersEnabled)

	patterns, prefixes := settings.TriggerPatterns, settings.TriggerPrefixes
	if len(patterns)+len(prefixes) == 0 {
		return
	}
	update.FileTriggersEnabled = ifSet(new(true), ws.FileTriggersEnabled)
	if !slices.Equal(patterns, ws.TriggerPatterns) || !slices.Equal(prefixes, ws.TriggerPrefixes) {
		// A workspace cannot have both, so the other list is emptied in the same request.
		update.TriggerPatterns, update.TriggerPrefixes = converted[string](patterns), converted[string](prefixes)
	}
}

// ifSet returns want, unless it is nil or is there already.
func ifSet(want *bool, have bool) *bool {
	if want == nil || *want == have {
		return nil
	}
	return want
}
