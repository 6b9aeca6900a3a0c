/** Abbreviations of time zones. Intl has only a few of those that the C library prints, but it has long names. */
import { HOUR, midnight } from "./calendar.ts";

/** By the start of Intl's name: the hours east in winter, and the abbreviations in winter and in summer. */
const REGIONS: Record<string, [hours: number, winter: string, summer?: string]> = {
  "Hawaii-Aleutian": [-10, "HST", "HDT"],
  Alaska: [-9, "AKST", "AKDT"],
  Pacific: [-8, "PST", "PDT"],
  Mountain: [-7, "MST", "MDT"],
  Central: [-6, "CST", "CDT"],
  Eastern: [-5, "EST", "EDT"],
  Colombia: [-5, "-05"],
  Peru: [-5, "-05"],
  Atlantic: [-4, "AST", "ADT"],
  Chile: [-4, "-04", "-03"],
  Newfoundland: [-3.5, "NST", "NDT"],
  Brasilia: [-3, "-03", "-02"],
  Argentina: [-3, "-03", "-02"],
  Greenwich: [0, "GMT"],
  British: [0, "GMT", "BST"],
  Irish: [0, "GMT", "IST"],
  "Western European": [0, "WET", "WEST"],
  "Central European": [1, "CET", "CEST"],
  "West Africa": [1, "WAT"],
  "Eastern European": [2, "EET", "EEST"],
  "Central Africa": [2, "CAT"],
  "South Africa": [2, "SAST"],
  Israel: [2, "IST", "IDT"],
  "East Africa": [3, "EAT"],
  Arabian: [3, "+03"],
  Gulf: [4, "+04"],
  Pakistan: [5, "PKT", "PKST"],
  India: [5.5, "IST"],
  Nepal: [5.75, "+0545"],
  Bangladesh: [6, "+06"],
  Indochina: [7, "+07"],
  "Western Indonesia": [7, "WIB"],
  China: [8, "CST"],
  Taipei: [8, "CST"],
  "Hong Kong": [8, "HKT"],
  Singapore: [8, "+08"],
  Malaysia: [8, "+08"],
  Philippine: [8, "PST"],
  "Australian Western": [8, "AWST", "AWDT"],
  Japan: [9, "JST"],
  Korean: [9, "KST"],
  "Australian Central": [9.5, "ACST", "ACDT"],
  "Australian Eastern": [10, "AEST", "AEDT"],
  "New Zealand": [12, "NZST", "NZDT"],
};

/** Before this, Intl calls many places by the name of a region that they joined only later. */
const RELIABLE_SINCE = midnight(1997, 1, 1);
const ALWAYS_RELIABLE =
  /\/(New_York|Chicago|Denver|Los_Angeles|Berlin|Paris|Rome|Madrid|London|Tokyo|Calcutta|Kolkata|Sydney)$/;

export function abbreviate(place: string, seconds: number, offset: number, longName: string): string | undefined {
  if (seconds < RELIABLE_SINCE && !ALWAYS_RELIABLE.test(place)) return undefined;
  if (offset === 3 * HOUR && place === "Europe/Istanbul" && !longName.includes("European")) return "+03";
  if (place === "Europe/Moscow" && longName === "Moscow Standard Time") return "MSK";
  if (/^(Asia\/Colombo|Africa\/(Casablanca|El_Aaiun))/.test(place)) return undefined;
  const [hours, winter, summer] = REGIONS[longName.replace(/( Standard| Daylight| Summer| Mean)? Time$/, "")] ?? [];
  if (hours === undefined) return undefined;
  if (/Daylight|Summer|Irish/.test(longName)) return offset === (hours + 1) * HOUR ? summer : undefined;
  return offset === hours * HOUR ? winter : undefined;
}

/** The words that a date may name its zone by, in hours east. Those for summer time take no offset after them. */
export const ZONE_WORDS =
  wordsOf(`GMT 0 UT 0 UTC 0 WET 0 ART -3 BRT -3 NST -3.5 AST -4 CLT -4 EST -5 CST -6 MST -7 PST -8
  AKST -9 HST -10 HAST -10 SST -12 WAT 1 CET 1 MET 1 MEZ 1 EET 2 CAT 2 SAST 2 EAT 3 MSK 3 IST 5.5 SGT 8 KST 9 JST 9 GST 10
  NZST 12 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 K 10 L 11 M 12 N -1 O -2 P -3 Q -4 R -5 S -6 T -7 U -8 V -9 W -10 X -11
  Y -12 Z 0`);
export const SUMMER_ZONE_WORDS =
  wordsOf(`WEST 1 BST 1 BRST -2 NDT -2.5 ADT -3 CLST -3 EDT -4 CDT -5 MDT -6 PDT -7 AKDT -8
  HADT -9 CEST 2 MEST 2 MESZ 2 EEST 3 MSD 4 NZDT 13`);

function wordsOf(table: string): Map<string, number> {
  return new Map([...table.matchAll(/(\S+) (\S+)/g)].map(([, word = "", hours]) => [word, Number(hours)]));
}
