// Values that last over a reload. Each has a key of its own, so that no tab overwrites another's.
class Kept {
  #values = new Map();

  constructor(areaName, prefix) {
    this.areaName = areaName;
    this.prefix = prefix;
    this.load();
  }

  load() {
    try {
      const entries = Object.entries(window[this.areaName]).filter(([key]) => key.startsWith(this.prefix));
      this.#values = new Map(entries.map(([key, value]) => [key.slice(this.prefix.length), value]));
    } catch {
      // The values in memory stand.
    }
  }

  get(name) {
    return this.#values.get(String(name));
  }

  // Returns whether the browser kept it. With no value, the name is forgotten.
  set(name, value) {
    if (value) this.#values.set(String(name), value);
    else this.#values.delete(String(name));
    try {
      if (value) window[this.areaName].setItem(this.prefix + name, value);
      else window[this.areaName].removeItem(this.prefix + name);
      return true;
    } catch {
      return false;
    }
  }
}
