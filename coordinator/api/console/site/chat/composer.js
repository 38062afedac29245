// Where the user writes, attaches files and stops a turn.

import { send } from "../api.js";
import { h, swap, toast } from "../ui/dom.js";
import { size } from "../ui/format.js";
import { icon, iconButton } from "../ui/icons.js";

export const SLASH_COMMAND = /^\/(help|new|stop|resume|status|undo|usage|on)(\s|$)/;

/** Every pasted picture is called image.png, and would replace the one before. @param {File} file */
function named(file) {
  const time = new Date().toISOString().replace(/\D/g, "");
  return new File([file], file.name.replace(/^image(?=\.\w+$)/, `image-${time}`));
}

export class Composer {
  /** @type {File[]} */
  #files = [];
  #chips = h("div", { class: "actions" });
  #text = h("textarea", { rows: 1, "aria-label": "Message" });
  #send = h("button", { class: "square primary", "aria-label": "Send", title: "Send" }, icon("send"));

  /** `submit` gets the text, and a function that uploads the files and returns the lines that name them.
   * @param {string} draftKey
   * @param {(text: string, upload: (conversation: string) => Promise<string>) => Promise<void>} submit
   * @param {() => Promise<unknown>} [stop] */
  constructor(draftKey, submit, stop = async () => {}) {
    const text = this.#text;
    const picker = h("input", { type: "file", multiple: true, hidden: true });
    this.draftKey = `draft.${draftKey}`;
    this.stop = iconButton("stop", "Stop", () => stop().then(() => text.focus()), "");
    this.element = h(
      "form",
      { class: "composer" },
      this.#chips,
      h(
        "div",
        { class: "line" },
        iconButton("attach", "Attach files", () => picker.click()),
        picker,
        text,
        this.stop,
        this.#send,
      ),
    );
    text.value = sessionStorage.getItem(this.draftKey) ?? "";
    this.setState("idle");

    picker.addEventListener("change", () => (this.#attach(picker.files), (picker.value = "")));
    text.addEventListener("input", () => this.#keep());
    text.addEventListener("paste", ({ clipboardData: pasted }) => {
      // An office program adds a picture of the text that was copied.
      const isRichText = ["text/plain", "text/html"].every((type) => pasted?.types.includes(type));
      if (!isRichText) this.#attach([...(pasted?.files ?? [])].map(named));
    });
    text.addEventListener("keydown", (event) => {
      // On a touch screen there is no Shift, so Enter stays a new line.
      if (
        event.key !== "Enter" ||
        event.shiftKey ||
        event.isComposing ||
        matchMedia("(pointer: coarse)").matches
      )
        return;
      event.preventDefault();
      this.element.requestSubmit();
    });
    this.element.addEventListener("submit", (event) => {
      event.preventDefault();
      if (text.readOnly || !(text.value.trim() || this.#files.length)) return;
      text.readOnly = true;
      this.#send.ariaDisabled = "true";
      submit(text.value.trim(), (conversation) => this.#upload(conversation))
        .then(() => ((text.value = ""), (this.#files = []), this.#keep(), this.#attach()), toast)
        .finally(() => ((text.readOnly = false), (this.#send.ariaDisabled = null)));
    });
  }

  /** @param {"idle" | "working" | "approving" | "asking"} state */
  setState(state) {
    this.stop.hidden = state === "idle";
    this.#text.placeholder = {
      idle: "Message, or !command",
      working: "Steer it while it works",
      approving: "Approve or deny above",
      asking: "Your answer",
    }[state];
  }

  focus() {
    if (!matchMedia("(pointer: coarse)").matches) this.#text.focus();
  }

  /** Puts text in front of whatever has been written. @param {string} text */
  fill(text) {
    this.#text.value = [text, this.#text.value].filter(Boolean).join("\n");
    this.#keep();
    this.#text.focus();
  }

  /** @param {HTMLElement} area */
  takeDrops(area) {
    area.addEventListener(
      "dragover",
      (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault(),
    );
    area.addEventListener("drop", (event) => {
      if (event.dataTransfer?.files.length) event.preventDefault();
      this.#attach(event.dataTransfer?.files);
    });
  }

  #keep() {
    sessionStorage.setItem(this.draftKey, this.#text.value);
  }

  /** @param {Iterable<File> | null} [added] */
  #attach(added) {
    this.#files.push(...(added ?? []));
    const chip = (/** @type {File} */ file) => {
      const drop = () => (
        (this.#files = this.#files.filter((other) => other !== file)),
        this.#attach(),
        this.#text.focus()
      );
      const label = h("span", { class: "clip" }, `${file.name} (${size(file.size)})`);
      return h("span", { class: "chip" }, label, iconButton("close", `Remove ${file.name}`, drop));
    };
    swap(this.#chips, this.#files.map(chip));
  }

  /** @param {string} id */
  async #upload(id) {
    let lines = "";
    for (const file of this.#files) {
      const response = await send(
        "put",
        "/v1/conversations/{id}/uploads/{name}",
        { id, name: file.name },
        file,
      );
      lines += `\nAttached: ${(await response.json()).path}`;
    }
    // A command would run these lines, and the files' names with them.
    return this.#text.value.trimStart().startsWith("!") ? "" : lines;
  }
}
