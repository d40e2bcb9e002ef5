import { strFromU8, unzlibSync } from "fflate";

/** Reads JSON that was compressed with zlib and written in base64. */
export function unpack<T>(data: string): T {
  return JSON.parse(strFromU8(unzlibSync(fromBase64(data))));
}

export function fromBase64(data: string): Uint8Array<ArrayBuffer> {
  const binary = atob(data);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}
