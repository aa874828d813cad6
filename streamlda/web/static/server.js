// Requests to the server.

const PATIENCE_MS = 15_000;

/** The answer, or an error whose message is for the reader, with the `status` if there was one. */
export async function ask(path, body) {
  const token = sessionStorage.getItem("token");
  let response, answer;
  try {
    response = await fetch(path, {
      ...(body && { method: "POST", body }),
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    answer = await response.json();
  } catch {
    if (!response || response.ok) throw new Error("the server did not answer");
  }
  if (response.ok) return answer;
  const cause = answer?.detail ?? `the server answered ${response.status}`;
  throw Object.assign(new Error(cause), { status: response.status, token });
}
