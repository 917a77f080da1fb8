// Which proxy the browser uses for a URL, so that the daemon never goes round it.

const LOOPBACK = /^(127(\.\d+){3}|\[::1\]|(.+\.)?localhost)$/;
const DEFAULT_PORTS = { http: 80, https: 443, quic: 443, socks4: 1080, socks5: 1080 };

/**
 * `host:port`, "system" for the daemon to look into, other text where a script chooses, or null.
 * @param {string} address
 * @param {chrome.proxy.ProxyConfig} settings
 */
export function proxyFor(address, { mode, rules = {} }) {
  const url = new URL(address);
  const bypassList = rules.bypassList ?? [];
  if (mode === "direct") return null;
  if (LOOPBACK.test(url.hostname) && !bypassList.includes("<-loopback>")) return null;
  if (mode === "system") return mode;
  if (mode !== "fixed_servers") return "chosen by a script";
  if (bypassList.some((rule) => bypasses(rule, url))) return null;
  const forScheme = url.protocol === "https:" ? rules.proxyForHttps : rules.proxyForHttp;
  const server = rules.singleProxy ?? forScheme ?? rules.fallbackProxy;
  return server ? `${server.host}:${server.port ?? DEFAULT_PORTS[server.scheme ?? "http"]}` : null;
}

/**
 * Address ranges are not understood, so such a download counts as proxied and stays with the browser.
 * @param {string} rule
 * @param {URL} url
 */
function bypasses(rule, url) {
  if (rule === "<local>") return !/[.:]/.test(url.hostname);
  const [, scheme, host = "", port] = /^(?:(\w+:)\/\/)?(.*?)(?::(\d+))?$/.exec(rule.toLowerCase()) ?? [];
  const pattern = host
    .replace(/^\./, "*.")
    .replace(/[^\w*]/g, "\\$&")
    .replaceAll("*", ".*");
  return (
    (!scheme || scheme === url.protocol) &&
    (!port || port === (url.port || (url.protocol === "https:" ? "443" : "80"))) &&
    new RegExp(`^${pattern}$`).test(url.hostname)
  );
}
