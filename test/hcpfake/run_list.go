package hcpfake

import (
	"slices"

	"github.com/hashicorp/go-tfe"
)

func listWorkspaceRuns(c *call, ws *workspace) reply { return listRuns(c, ws.runs) }

func listRunsOfOrganization(c *call, o *organization) reply { return listRuns(c, o.runs()) }

func listRuns(c *call, runs []*run) reply {
	return list(c, newestFirst(where(runs, func(r *run) bool { return r.isListedFor(c) })))
}

func (o *organization) runs() (runs []*run) {
	for _, ws := range o.workspaces {
		runs = append(runs, ws.runs...)
	}
	slices.SortStableFunc(runs, func(a, b *run) int { return a.created.Compare(b.created) })
	return runs
}

func (r *run) isListedFor(c *call) bool {
	if r.listing != nil && !r.listing.released || r.PlanOnly && c.query("filter[operation]") == "" {
		return false
	}
	for filter, value := range map[string]string{
		"filter[operation]": r.operation(), "filter[status]": string(r.status),
		"filter[source]": r.source, "filter[workspace_names]": r.ws.settings.Name,
	} {
		if wanted := c.queryList(filter); len(wanted) > 0 && !slices.Contains(wanted, value) {
			return false
		}
	}
	var sha, creator string
	if commit := r.configuration.commit; commit != nil {
		sha = commit.sha
	}
	if r.creator != nil {
		creator = r.creator.name
	}
	if byUser, byCommit := c.query("search[user]"), c.query("search[commit]"); byUser+byCommit != "" {
		return containsFold(creator, byUser) && containsFold(sha, byCommit)
	}
	return slices.ContainsFunc([]string{r.Message, r.id, sha, creator}, func(text string) bool {
		return containsFold(text, c.query("search[basic]"))
	})
}

func (r *run) operation() string {
	switch {
	case r.PlanOnly:
		return "plan_only"
	case r.IsDestroy:
		return "destroy"
	case r.RefreshOnly:
		return "refresh_only"
	case r.AllowEmptyApply:
		return "empty_apply"
	default:
		return "plan_and_apply"
	}
}

func (r *run) isQueued() bool { return r.status == tfe.RunPlanQueued || r.status == tfe.RunApplyQueued }

func (r *run) isRunning() bool { return r.status == tfe.RunPlanning || r.status == tfe.RunApplying }

func listRunQueue(c *call, o *organization) reply {
	return list(c, where(o.runs(), func(r *run) bool { return r.isQueued() || r.isRunning() }))
}

func readCapacity(c *call, o *organization) reply {
	return c.show(&record{node{kind: "organization-capacity", id: o.id}, attributes{
		"pending": len(where(o.runs(), (*run).isQueued)), "running": len(where(o.runs(), (*run).isRunning)),
	}})
}
