const stopped = "The server has stopped. Start it again in a terminal, and open the new address that it prints.";

/**
 * Has the server do something. The error of a failure is a sentence for the user.
 * @template {keyof Actions} Name
 * @param {Name} action @param {Actions[Name][0]} request @returns {Promise<Actions[Name][1]>}
 */
export async function ask(action, request) {
  const options = { method: "POST", headers: { "X-Safe-Swap-Token": location.hash.slice(1) }, body: JSON.stringify(request) };
  const response = await fetch(action, options).catch(() => {
    throw new Error(stopped);
  });
  if (response.ok) return response.json();
  const text = (await response.text()).trim();
  throw new Error(`${text.charAt(0).toUpperCase()}${text.slice(1)}.`);
}

/** @param {unknown} error @returns {string} */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
