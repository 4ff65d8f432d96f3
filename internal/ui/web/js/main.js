// Starts the page, and chooses what it shows for each address.
//
// A page is an object with a title and a method view, which describes its content. It is kept,
// with its state, for as long as the address names the same object.

import { overview } from './api/overview.js';
import { Query } from './api/query.js';
import { takeTokenFromAddress, token } from './api/token.js';
import { emptyState } from './components/placeholder.js';
import { h } from './lib/dom.js';
import { focusContent, mount, render } from './lib/render.js';
import { OverviewPage } from './overview/page.js';
import { ResourcePage } from './resource/page.js';
import { currentRoute } from './routes.js';
import { connectionBanner, noTokenPage } from './shell/connection.js';
import { closeDialog, dialogView } from './shell/dialog.js';
import { listenForShortcuts } from './shell/shortcuts.js';
import { restoreTheme } from './shell/theme.js';
import { toastView } from './shell/toast.js';
import { topBar } from './shell/topbar.js';
import { WorkspacePage } from './workspace/page.js';

// Rendering this often keeps "5 min ago" true, and polls the objects that have no row.
const RENDER_MS = 5000;

const session = new Query('/session');
let page;
let pageKey;

function newPage(route) {
  switch (route.page) {
    case 'overview': return new OverviewPage(session);
    case 'workspaces': return new WorkspacePage(route.object, session);
    case 'resources': return new ResourcePage(route.object, session);
    default: return {
      title: 'No such page',
      view: () => h('div.card.lone', emptyState('search', 'There is no such page', null, h('a.button', { href: '#/' }, 'Go to the overview'))),
    };
  }
}

function navigate() {
  if (takeTokenFromAddress()) overview.connect();
  closeDialog();
  const route = currentRoute();
  const key = route.object?.key ?? route.page;
  if (key !== pageKey) {
    if (page) focusContent();
    page = newPage(route);
    pageKey = key;
    scrollTo(0, 0);
  }
  page.navigate?.(route);
  render();
}

function view() {
  document.title = `${page.title} · Terraplane`;
  if (!token()) return [topBar(null, false), null, h('main', { tabindex: -1 }, noTokenPage())];
  return [
    topBar(session.read(token()).value, true),
    connectionBanner(),
    h('main', { tabindex: -1 }, h('div.page', { key: pageKey }, page.view())),
    dialogView(),
    toastView(),
  ];
}

// A browser opens only six connections to one server, so hidden tabs give theirs up.
function followWhileVisible() {
  if (document.hidden) overview.disconnect();
  else overview.connect();
  render();
}

restoreTheme();
takeTokenFromAddress();
navigate();
mount(document.getElementById('app'), view);
followWhileVisible();
listenForShortcuts();
// Both popstate and hashchange follow a link, but hashchange waits behind the user's next input,
// which would then act on the page of the old address.
addEventListener('popstate', navigate);
document.addEventListener('visibilitychange', followWhileVisible);
setInterval(() => document.hidden || render(), RENDER_MS);
