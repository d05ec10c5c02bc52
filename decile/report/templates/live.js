// Keeping an open page true: a served one follows the home, and a saved one says when it has grown old.

const POLL_MS = 2000;
const BUSY_POLL_MS = 400;
const TIMEOUT_MS = 8000;
const OLD_MS = 12 * 3600 * 1000;

const main = document.querySelector("main");
const title = { current: document.title };

function warn(words) {
  const banner = document.getElementById("stale");
  banner.textContent = words;
  banner.hidden = !words;
  document.title = (words ? "Out of date · " : "") + title.current;
}

const isSame = (old, fresh) => old.nodeName === fresh.nodeName && old.id === fresh.id;

function isControlEdited(control) {
  if (control.type === "hidden") return false;
  if (control.type === "checkbox") return control.checked;
  if (control.options) return [...control.options].some((option) => option.selected !== option.defaultSelected);
  return control.value !== control.defaultValue;
}

function isFormInUse(form) {
  if (!form.matches?.("form[method=post]")) return false;
  const controls = [...form.querySelectorAll("input, select")];
  return controls.some((control) => control === document.activeElement || isControlEdited(control));
}

// A form in use keeps all that it showed and will send. The server refuses it if that is no longer current.
// `fresh` is undefined if the update has no such form.
function deferFormUpdate(form, fresh) {
  form.dataset.deferred = "";
  const notice = form.querySelector(".outdated");
  if (notice) notice.hidden = form.dataset.subject === fresh?.dataset.subject;
}

// Make `old` like `fresh` in place, so that focus, typed text and opened details all stay.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (isFormInUse(old)) return deferFormUpdate(old, fresh);
  if (old.id === "log") {
    if (old.dataset.packed !== fresh.dataset.packed) {
      old.dataset.packed = fresh.dataset.packed;
      showLog(old);
    }
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || old.getAttribute(name) === fresh.getAttribute(name)) continue;
    fresh.hasAttribute(name) ? old.setAttribute(name, fresh.getAttribute(name)) : old.removeAttribute(name);
  }
  morphChildren(old, fresh);
  if (old.nodeName === "FORM" && old.method === "post") old.reset();
}

// Nothing that stays is ever moved, since moving an element takes the focus from it.
function morphChildren(old, fresh) {
  const wanted = new Set([...fresh.children].map((child) => child.id));
  let at = old.firstChild;
  const drop = () => {
    const next = at.nextSibling;
    isFormInUse(at) ? deferFormUpdate(at) : at.remove();
    at = next;
  };
  for (const child of [...fresh.childNodes]) {
    const kept = child.id && [...old.children].find((each) => isSame(each, child));
    while (at && (kept ? at !== kept : at.id && !wanted.has(at.id))) drop();
    if (at && isSame(at, child)) {
      morph(at, child);
      at = at.nextSibling;
    } else {
      old.insertBefore(child, at);
      child.querySelectorAll?.("#log").forEach(showLog);
      if (child.id === "log") showLog(child);
    }
  }
  while (at) drop();
}

// A reload must not repeat an action, nor show the reply to one that has ended.
function updateAddress() {
  history.replaceState(null, "", main.dataset.address + location.hash);
}

async function follow(quickPolls) {
  const { address, version, reply, when } = main.dataset;
  const url = new URL(address, location.href);
  const isUpdateDue = [...main.querySelectorAll("form[data-deferred]")].some((form) => !isFormInUse(form));
  url.searchParams.set("seen", isUpdateDue ? "" : version);
  if (reply) url.searchParams.set("reply", reply);
  try {
    const answer = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (!answer.ok) throw new Error(answer.status === 403 ? "has restarted, and this link is out of date" : "has failed");
    if (answer.status === 200) {
      const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
      title.current = fresh.title;
      morph(main, fresh.querySelector("main"));
      updateAddress();
    }
    warn("");
  } catch (error) {
    const why = error.name === "Error" ? error.message : "is not answering";
    warn(`The server ${why}. This page is from ${when}, and its buttons won't work. To stop trading, run: decile halt`);
  }
  setTimeout(follow, quickPolls > 0 ? BUSY_POLL_MS : POLL_MS, quickPolls - 1);
}

function checkAge() {
  if (Date.now() - Date.parse(main.dataset.made) < OLD_MS) return;
  warn(`This file was saved on ${main.dataset.when}, and shows the home as it was then. For now, run: decile status`);
}

if (main.dataset.address) {
  updateAddress();
  setTimeout(follow, BUSY_POLL_MS, main.dataset.reply ? 10 : 0);
} else {
  checkAge();
  setInterval(checkAge, 60_000);
}
