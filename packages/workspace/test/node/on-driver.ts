/** Loaded before the store's tests, it puts them on the Node library's adapter and the driver in DWS_TEST_DRIVER. */
import { vi } from "vitest";
import { CountingSql } from "../../../core/src/storage.ts";
import { FileStorage } from "../../src/node/file-storage.ts";

let announced = false;

vi.mock("../../../dofs/test/strict-sql.ts", () => ({
  strictSql(file = ":memory:") {
    const storage = new FileStorage(file, process.env.DWS_TEST_DRIVER);
    // The test that runs the suites looks for this line, so it cannot pass without the mock.
    if (!announced) console.log(`opened ${storage.driver}`);
    announced = true;
    const sql = new CountingSql(storage);
    return {
      query: (...call) => sql.query(...call),
      transaction: (work) => sql.transaction(work),
      size: () => sql.size(),
      counts: {
        get rowsWritten() {
          return sql.rowsWritten;
        },
        get rowsReturned() {
          return sql.rowsRead;
        },
      },
    };
  },
}));
