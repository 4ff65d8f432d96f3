//go:build review

package review

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/terraplane/provider-terraplane/internal/expect"
	"github.com/terraplane/provider-terraplane/test/browser"
	"github.com/terraplane/provider-terraplane/test/harness"
)

// The manual's screenshot is made with:
//
//	go test -tags review ./test/review -run TestUIViews -screenshot ../../docs/ui.png
var (
	uiScreenshot  = flag.String("screenshot", "", "have TestUIViews write the manual's screenshot to this file")
	uiScreenshots = flag.String("screenshots", "", "write a screenshot of each view to this directory, in each theme and width")
)

func uiTestdata(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	expect.NoError(t, err)
	return string(data)
}

// uiLook checks that what a page shows is legible, in both themes and in a narrow window.
func uiLook(t *testing.T, page *browser.Page, view string) {
	t.Helper()
	for _, width := range []int64{380, 1280} {
		page.Resize(width, 1000)
		for _, scheme := range []browser.Scheme{browser.Dark, browser.Light} {
			page.Prefer(scheme)
			name := fmt.Sprintf("%s-%s-%d", view, scheme, width)
			for _, fault := range browser.Eval[[]string](page, uiTestdata(t, "legibility.js")) {
				t.Errorf("%s: %s", name, fault)
			}
			if *uiScreenshots != "" {
				page.Screenshot(filepath.Join(*uiScreenshots, name+".png"))
			}
		}
	}
}

// uiEstate fills a namespace, and returns its Env and a Workspace whose plan waits for a
// second approval.
func uiEstate(t *testing.T) (*harness.Env, harness.Object) {
	t.Helper()
	e := harness.New(t, harness.Stopped())
	if *uiScreenshot != "" {
		e = e.For(t)
		e.Namespace = e.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: production}}`).GetName()
		e.Provider.Watch = []string{e.Namespace}
	}
	e.Provider.Start()
	e.Apply(uiTestdata(t, "estate.yaml"))
	ws := e.WaitReady(e.Ref("terraplane.crossplane.io/v1alpha1", "Workspace", "storefront"))

	e.ApplyPolicy("rules", `
requiredApprovals: 2
rules:
  - {name: keep-databases, expression: 'plan.resource_changes.all(c, c.type != "aws_db_instance")'}
  - name: review-deletions
    expression: 'plan.resource_changes.all(c, !("delete" in c.change.actions))'
    enforcement: Approve
    message: A person must read each plan that deletes something.`)
	pet := e.Apply(`{apiVersion: random.terraplane.crossplane.io/v1alpha1, kind: Pet, metadata: {name: bastion-name}, spec: {forProvider: {length: 2}}}`)
	e.WaitFor(pet, "a pending change", func(o harness.Object) bool { return o.Text("status.pendingChange.planID") != "" })
	e.Patch(ws, `spec: {forProvider: {vars: {release: 2}}}`)
	e.NewUser("security@example.org", harness.RoleReviewer).Approve(ws, uiWaitingPlan(e, ws, ""))
	for _, name := range []string{"monitoring", "cdn"} {
		uiWorkspace(e, name, "# Nothing yet.", "dependsOn: [{name: storefront}, {name: network}]")
	}
	return e, ws
}

func TestUIViews(t *testing.T) {
	t.Parallel()
	e, ws := uiEstate(t)
	ui := startUI(t, e.NewUser("reviewer@example.org", harness.RoleApprover, harness.RoleReviewer))
	listed := func(names ...string) {
		t.Helper()
		ui.Wait(fmt.Sprint("the overview to list ", names), func() bool { return ui.Text(".overview a") == strings.Join(names, "\n") })
	}

	all := []string{"bastion-name", "storefront", "search-index", "cdn", "monitoring", "network"}
	listed(all...)
	uiLook(t, ui.Page, "overview")
	ui.Click(".tile", "Awaiting approval")
	listed("bastion-name", "storefront")
	ui.Press("/STORE")
	listed("storefront")
	ui.Reload()
	listed("storefront")
	ui.Press("/nothing")
	ui.WaitText("main", "Nothing matches")
	uiLook(t, ui.Page, "overview-no-match")
	ui.Click("main a", "Clear the filters")
	listed(all...)
	ui.Click("select", "All kinds")
	ui.Press("P" + browser.Enter)
	listed("bastion-name")

	ui.Click(".overview a", "bastion-name")
	ui.WaitText("main", "Pending change", "keep-databases", "0 of 2")
	uiLook(t, ui.Page, "resource")

	ui.open(ws)
	ui.WaitText(".diff", "forces replacement", "storefront:2.1.0", "storefront:2.2.0", "− timeout = 15s", "+ timeout = 30s", `"worker"`)
	ui.WaitGone(".loading")
	ui.WaitText(".side", "review-deletions", "Needs approval", "security@example.org", "1 of 2")
	expect.Equal(t, "the first changes", ui.Texts(".address")[:4], []string{
		"random_password.database", "terraform_data.legacy_cache[0]", "terraform_data.service", "random_pet.worker[1]",
	})
	uiLook(t, ui.Page, "plan")
	if *uiScreenshot != "" {
		ui.Screenshot(*uiScreenshot)
	}
	ui.ask("Approve")
	ui.WaitText("dialog", "This plan destroys 2 resources", "random_password.database")
	uiLook(t, ui.Page, "approve")
	ui.Press(browser.Escape)
	ui.ask("New plan")
	uiLook(t, ui.Page, "new-plan")
	ui.Press(browser.Escape)

	for _, view := range []struct{ control, label, selector, text string }{
		{".segments button", "Plan text", ".engine-text", "must be replaced"},
		{".segments button", "Log", ".engine-text", "Refreshing state"},
		{".tabs a", "History", ".history", "Succeeded"},
		{".tabs a", "Pull requests", "main", "No pull requests"},
		{".tabs a", "Outputs", ".outputs", "https://shop.example.com"},
		{".tabs a", "Dependencies", ".graph .node-name", "network\nstorefront\ncdn\nmonitoring"},
		{".tabs a", "Conditions", ".conditions", "AwaitingApproval"},
		{".tabs a", "Resources", ".address", "random_pet.worker[0]"},
	} {
		ui.Click(view.control, view.label)
		ui.WaitText(view.selector, view.text)
		uiLook(t, ui.Page, strings.ReplaceAll(strings.ToLower(view.label), " ", "-"))
	}
	ui.Click(".disclosure", "random_pet.worker[0]")
	ui.WaitText(".diff", `"worker"`)
	uiLook(t, ui.Page, "resources-open")

	ui.open(ws)
	ui.ask("Approve")
	e.Patch(ws, `spec: {forProvider: {vars: {release: 3}}}`)
	ui.WaitText("dialog", "has been superseded")
	uiLook(t, ui.Page, "approve-superseded")
	ui.Press(browser.Escape)
	uiLook(t, ui.Page, "superseded")

	ui.open(e.Ref(ws.GetAPIVersion(), ws.GetKind(), "search-index"))
	ui.WaitText(".run", "Failed", "shards")
	ui.WaitGone(".loading")
	uiLook(t, ui.Page, "failed")

	ui.Click("button.theme", "")
	ui.Click("button.theme", "")
	ui.Reload()
	ui.WaitText("h1", "search-index")
	expect.Equal(t, "the scheme that was chosen", browser.Eval[string](ui.Page, `() => getComputedStyle(document.body).colorScheme`), "dark")
}

// A busy browser handles input before its other tasks. One script that does both steps
// gives the same order every time.
func TestUIFollowsALinkBeforeTheNextInput(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Stopped())
	uiWorkspace(e, "dns", "# Nothing yet.")
	ui := startUI(t, e.NewUser("reviewer@example.org", harness.RoleReviewer))
	ui.visit("/?q=nothing")
	ui.WaitText("main", "Nothing matches", "All kinds")

	address := browser.Eval[string](ui.Page, `() => {
		document.querySelector("main a.button").click();
		const kind = document.querySelector("select[aria-label=Kind]");
		kind.value = "Workspace";
		kind.dispatchEvent(new Event("change"));
		return location.hash;
	}`)
	expect.Equal(t, "the address after the filters were cleared and a kind was chosen", address, "#/?kind=Workspace")
	ui.WaitText(".overview a", "dns")
}

func TestUIStates(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Stopped())
	relay := uiNewRelay(t, e.NewUser("reviewer@example.org", harness.RoleReviewer).Config())
	ui := uiStart(t, relay.kubeconfig, "-n", e.Namespace)
	ui.WaitText("main", "No Workspaces yet")
	uiLook(t, ui.Page, "empty")

	ws := uiWorkspace(e, "dns", "# Nothing yet.")
	uiSetStatus(t, e, ws, strings.ReplaceAll(uiTestdata(t, "status.yaml"), "NOW", time.Now().Add(-3*time.Hour).Format(time.RFC3339)))
	ui.WaitText(".overview", "dns", "Drifted", "pull request")
	ui.Tolerate(`status of 4\d\d .*/runs/run-`) // These runs have no plan and no log.
	ui.open(ws).WaitText("main", "has drifted", "deploy@build-7", "differ from those that were reviewed in pull request #41")
	ui.WaitGone(".loading")
	uiLook(t, ui.Page, "drifted")
	ui.ask("New plan")
	ui.WaitText("dialog", "You may not do this")
	uiLook(t, ui.Page, "forbidden-action")
	ui.Press(browser.Escape)
	ui.Click(".tabs a", "History")
	ui.WaitText(".history", "reviewer@example.org", "Differs from #41")
	ui.Click(".tabs a", "Pull requests")
	ui.WaitText("main", "Serve the status page", "comes from a fork", "Merged", "try-dnssec")
	uiLook(t, ui.Page, "pull-requests-open")
	ui.Click(".pull-requests a", "run-7be04a11c3d9")
	ui.WaitText("main", "Speculative plan", "can never be applied", "keep-zones", "#44")
	expect.Equal(t, "the actions on a speculative plan", ui.Text(".run button"), "")

	ui.Tolerate(`status of 403 .*/api/workspaces/default/`)
	ui.visit("/workspaces/default/dns")
	ui.WaitText("main", "You may not read this Workspace")
	uiLook(t, ui.Page, "forbidden")

	ui.visit("/")
	ui.Tolerate(`status of 503`)
	relay.cut()
	ui.WaitText(".banner", "Lost the connection to the API server")
	ui.WaitText(".overview", "dns")
	uiLook(t, ui.Page, "lost-api-server")
	e.Delete(ws)
	mail := uiWorkspace(e, "mail", "# Nothing yet.")
	relay.restore()
	ui.Wait("the overview to catch up", func() bool { return ui.Text(".overview a") == "mail" })
	ui.WaitGone(".banner")

	// A command that is suspended answers nothing, so the page goes on loading.
	ui.process.Signal(syscall.SIGSTOP)
	ui.visit(uiPath(mail))
	ui.WaitText(".loading", "Loading this Workspace")
	uiLook(t, ui.Page, "loading")
	ui.process.Signal(syscall.SIGCONT)
	ui.WaitText("main", "No runs yet")

	tab := ui.NewTab()
	tab.Go(ui.origin)
	tab.WaitText("main", "This tab has no session")
	uiLook(t, tab, "no-token")

	ui.stop()
	ui.WaitText(".banner", "Lost the connection to terraplane ui")
	ui.WaitText("h1", "mail")
	uiLook(t, ui.Page, "lost-ui")
}
