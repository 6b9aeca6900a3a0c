# wsd with bash, git, Node, npm and the tools that agents reach for. It builds from a checkout, and from the
# installed package's folder.
# BASE can be any Debian or Ubuntu image that has Node 20.19 or later and npm.
ARG BASE=docker.io/library/node:22-bookworm-slim

FROM ${BASE} AS bundles
WORKDIR /src
COPY package*.json ./
RUN [ ! -f package-lock.json ] || npm ci --ignore-scripts --include=dev --no-audit --no-fund
COPY . .
RUN [ ! -d packages ] || node script/build.mjs

FROM ${BASE} AS wsd
# better-sqlite3 compiles where its prebuilt binary cannot be downloaded.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates python3 make g++
WORKDIR /opt/wsd
COPY --from=bundles /src/dist/wsd-package.json package.json
RUN prefix="$(dirname "$(dirname "$(node -p process.execPath)")")" \
 && if [ -f "$prefix/include/node/common.gypi" ]; then export npm_config_nodedir="$prefix"; fi \
 && JOBS=max npm install --no-audit --no-fund \
 && cd node_modules/better-sqlite3 \
 && rm -rf deps src \
 && find build -type f ! -path build/Release/better_sqlite3.node -delete \
 && node -e 'new (require("./"))(":memory:")'
COPY --from=bundles /src/dist/*.js /src/dist/*.sh ./

FROM ${BASE}
# SLIM=1 leaves out the tools, of which the compiler is the largest.
ARG SLIM=0
RUN case "$SLIM" in \
      0) tools="curl g++ jq make patch python3 ripgrep unzip" ;; \
      1) tools="" ;; \
      *) echo "SLIM must be 0 or 1, not $SLIM" >&2; exit 1 ;; \
    esac \
 && apt-get update \
 && apt-get install -y --no-install-recommends bash ca-certificates fuse3 git procps tini $tools \
 && rm -rf /var/lib/apt/lists/*
COPY --from=wsd /opt/wsd /opt/wsd
RUN chmod +x /opt/wsd/wsd.js && ln -s /opt/wsd/wsd.js /usr/local/bin/wsd
ENV NPM_CONFIG_UPDATE_NOTIFIER=false
# tini reaps what commands leave behind, and gives SIGTERM to wsd alone, which then sends what is pending.
ENTRYPOINT ["tini", "--"]
CMD ["wsd", "--help"]
