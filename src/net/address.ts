import { isIP } from "node:net";
import ipaddr from "ipaddr.js";

/**
 * `private`: loopback and the ranges that organisations use inside.
 * `special`: everything else that is not the public internet, such as link-local, multicast and cloud metadata.
 */
export type AddressClass = "public" | "private" | "special";

const PRIVATE_RANGES = ["loopback", "private", "carrierGradeNat", "uniqueLocal"];

/** Metadata services that sit outside the link-local range: AWS over IPv6, Google over IPv6, Alibaba, Azure. */
const METADATA = ["fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254", "100.100.100.200", "168.63.129.16"];

export function classify(text: string): AddressClass {
  if (!isIP(text)) return "special";
  // A zone, as in fd00::1%eth0, says how to get there and not what is there.
  const address = embeddedIPv4(ipaddr.process(inHexadecimal(text.replace(/%.*/, ""))));
  if (METADATA.includes(address.toString())) return "special";
  if (PRIVATE_RANGES.includes(address.range())) return "private";
  const isRoutable = address.kind() === "ipv4" || address.match(ipaddr.parseCIDR("2000::/3"));
  return address.range() === "unicast" && isRoutable ? "public" : "special";
}

/** The library would read `::1.2.3.4` as `::ffff:1.2.3.4`, which is another address. */
function inHexadecimal(address: string): string {
  return isIP(address) === 6 ? new URL(`http://[${address}]`).hostname.slice(1, -1) : address;
}

/** A NAT64 gateway passes the connection on to the IPv4 address in the last four bytes. */
function embeddedIPv4(address: ipaddr.IPv4 | ipaddr.IPv6): ipaddr.IPv4 | ipaddr.IPv6 {
  const isNat64 = address.kind() === "ipv6" && address.match(ipaddr.parseCIDR("64:ff9b::/96"));
  return isNat64 ? ipaddr.fromByteArray(address.toByteArray().slice(12)) : address;
}
