/**
 * What Node 20 has, by module or object. A name is a function's, unless it ends in "." for an object or in "=" for a
 * plain value. lacking.ts fills in those that this library does not have.
 */
export const REAL_NAMES: Record<string, string> = {
  modules: `assert assert/strict async_hooks buffer child_process cluster console constants crypto dgram
    diagnostics_channel dns dns/promises domain events fs fs/promises http http2 https inspector inspector/promises
    module net os path path/posix path/win32 perf_hooks process punycode querystring readline readline/promises repl
    stream stream/consumers stream/promises stream/web string_decoder sys timers timers/promises tls trace_events tty
    url util util/types v8 vm wasi worker_threads zlib node:test node:sqlite node:sea node:test/reporters`,
  assert: `fail AssertionError ok equal notEqual deepEqual notDeepEqual deepStrictEqual
    notDeepStrictEqual strictEqual notStrictEqual throws rejects doesNotThrow doesNotReject ifError match
    doesNotMatch CallTracker strict`,
  buffer: `Buffer SlowBuffer transcode isUtf8 isAscii kMaxLength= kStringMaxLength= btoa atob constants.
    INSPECT_MAX_BYTES= Blob resolveObjectURL File`,
  console: `log warn dir time timeEnd timeLog trace assert clear count countReset group groupEnd table
    debug info dirxml error groupCollapsed Console profile profileEnd timeStamp context createTask`,
  crypto: `checkPrime checkPrimeSync createCipheriv createDecipheriv createDiffieHellman
    createDiffieHellmanGroup createECDH createHash createHmac createPrivateKey createPublicKey createSecretKey
    createSign createVerify diffieHellman generatePrime generatePrimeSync getCiphers getCipherInfo getCurves
    getDiffieHellman getHashes hkdf hkdfSync pbkdf2 pbkdf2Sync generateKeyPair generateKeyPairSync generateKey
    generateKeySync privateDecrypt privateEncrypt publicDecrypt publicEncrypt randomBytes randomFill randomFillSync
    randomInt randomUUID scrypt scryptSync sign setEngine timingSafeEqual getFips setFips verify hash Certificate
    Cipher Cipheriv Decipher Decipheriv DiffieHellman DiffieHellmanGroup ECDH Hash Hmac KeyObject Sign Verify
    X509Certificate secureHeapUsed constants. webcrypto. subtle. getRandomValues`,
  events: `addAbortListener once on getEventListeners getMaxListeners EventEmitter usingDomains=
    captureRejectionSymbol= captureRejections= EventEmitterAsyncResource errorMonitor= defaultMaxListeners=
    setMaxListeners init listenerCount`,
  fs: `appendFile appendFileSync access accessSync chown chownSync chmod chmodSync close closeSync
    copyFile copyFileSync cp cpSync createReadStream createWriteStream exists existsSync fchown fchownSync fchmod
    fchmodSync fdatasync fdatasyncSync fstat fstatSync fsync fsyncSync ftruncate ftruncateSync futimes futimesSync
    lchown lchownSync link linkSync lstat lstatSync lutimes lutimesSync mkdir mkdirSync mkdtemp mkdtempSync open
    openSync openAsBlob readdir readdirSync read readSync readv readvSync readFile readFileSync readlink readlinkSync
    realpath realpathSync rename renameSync rm rmSync rmdir rmdirSync stat statfs statSync statfsSync symlink
    symlinkSync truncate truncateSync unwatchFile unlink unlinkSync utimes utimesSync watch watchFile writeFile
    writeFileSync write writeSync writev writevSync Dirent Stats ReadStream WriteStream FileReadStream
    FileWriteStream Dir opendir opendirSync F_OK= R_OK= W_OK= X_OK= constants. promises.`,
  "fs/promises": `access copyFile cp open opendir rename truncate rm rmdir mkdir readdir readlink symlink lstat
    stat statfs link unlink chmod lchmod lchown chown utimes lutimes realpath mkdtemp writeFile appendFile readFile
    watch constants.`,
  module: `_cache. _pathCache. _extensions. globalPaths. _debug isBuiltin _findPath _nodeModulePaths
    _resolveLookupPaths _load _resolveFilename createRequire _initPaths _preloadModules syncBuiltinESMExports Module
    builtinModules. runMain findSourceMap register SourceMap`,
  os: `arch availableParallelism cpus endianness freemem getPriority homedir hostname loadavg
    networkInterfaces platform release setPriority tmpdir totalmem type userInfo uptime version machine constants.
    EOL= devNull=`,
  path: `resolve normalize isAbsolute join relative toNamespacedPath dirname basename extname format
    parse matchesGlob sep= delimiter= win32. posix.`,
  perf_hooks: `Performance PerformanceEntry PerformanceMark PerformanceMeasure PerformanceObserver
    PerformanceObserverEntryList PerformanceResourceTiming monitorEventLoopDelay createHistogram performance.
    constants.`,
  process: `version= versions. arch= platform= release. moduleLoadList. binding config. dlopen uptime
    getActiveResourcesInfo reallyExit loadEnvFile cpuUsage resourceUsage memoryUsage constrainedMemory
    availableMemory kill exit hrtime openStdin getuid geteuid getgid getegid getgroups allowedNodeEnvironmentFlags.
    assert features. setUncaughtExceptionCaptureCallback hasUncaughtExceptionCaptureCallback emitWarning nextTick
    sourceMapsEnabled= setSourceMapsEnabled getBuiltinModule stdout. stdin. stderr. abort umask chdir cwd initgroups
    setgroups setegid seteuid setgid setuid env. title= argv. execArgv. pid= ppid= execPath= debugPort= argv0=
    noProcessWarnings= report.`,
  querystring: `unescapeBuffer unescape escape stringify encode parse decode`,
  readline: `Interface clearLine clearScreenDown createInterface cursorTo emitKeypressEvents moveCursor
    promises.`,
  "readline/promises": `Interface Readline createInterface`,
  stream: `isDestroyed isDisturbed isErrored isReadable isWritable Readable Writable Duplex Transform
    PassThrough duplexPair pipeline addAbortSignal finished destroy compose setDefaultHighWaterMark
    getDefaultHighWaterMark promises. Stream`,
  timers: `setTimeout clearTimeout setImmediate clearImmediate setInterval clearInterval active unenroll
    enroll promises.`,
  "timers/promises": `setTimeout setImmediate setInterval scheduler.`,
  tty: `isatty ReadStream WriteStream`,
  url: `Url parse resolve resolveObject format URL URLSearchParams domainToASCII domainToUnicode
    pathToFileURL fileURLToPath urlToHttpOptions`,
  util: `callbackify debug debuglog deprecate format styleText formatWithOptions getSystemErrorMap
    getSystemErrorName inherits inspect isArray isBoolean isBuffer isDeepStrictEqual isNull isNullOrUndefined
    isNumber isString isSymbol isUndefined isRegExp isObject isDate isError isFunction isPrimitive log promisify
    stripVTControlCharacters toUSVString transferableAbortSignal transferableAbortController aborted types. parseEnv
    parseArgs TextDecoder TextEncoder MIMEType MIMEParams`,
  "util/types": `isExternal isDate isArgumentsObject isBigIntObject isBooleanObject isNumberObject
    isStringObject isSymbolObject isNativeError isRegExp isAsyncFunction isGeneratorFunction isGeneratorObject
    isPromise isMap isSet isMapIterator isSetIterator isWeakMap isWeakSet isArrayBuffer isDataView
    isSharedArrayBuffer isProxy isModuleNamespaceObject isAnyArrayBuffer isBoxedPrimitive isArrayBufferView
    isTypedArray isUint8Array isUint8ClampedArray isUint16Array isUint32Array isInt8Array isInt16Array isInt32Array
    isFloat32Array isFloat64Array isBigInt64Array isBigUint64Array isKeyObject isCryptoKey`,
  child_process: `ChildProcess exec execFile execFileSync execSync fork spawn spawnSync`,
  http: `METHODS. STATUS_CODES. Agent ClientRequest IncomingMessage OutgoingMessage Server
    ServerResponse createServer validateHeaderName validateHeaderValue get request setMaxIdleHTTPParsers
    maxHeaderSize= globalAgent.`,
  https: `Agent globalAgent. Server createServer get request`,
  net: `BlockList SocketAddress connect createConnection createServer isIP isIPv4 isIPv6 Server
    Socket Stream getDefaultAutoSelectFamily setDefaultAutoSelectFamily getDefaultAutoSelectFamilyAttemptTimeout
    setDefaultAutoSelectFamilyAttemptTimeout`,
  zlib: `crc32 Deflate Inflate Gzip Gunzip DeflateRaw InflateRaw Unzip BrotliCompress BrotliDecompress
    deflate deflateSync gzip gzipSync deflateRaw deflateRawSync unzip unzipSync inflate inflateSync gunzip gunzipSync
    inflateRaw inflateRawSync brotliCompress brotliCompressSync brotliDecompress brotliDecompressSync createDeflate
    createInflate createDeflateRaw createInflateRaw createGzip createGunzip createUnzip createBrotliCompress
    createBrotliDecompress constants. codes.`,
  worker_threads: `isMainThread= MessagePort MessageChannel markAsUntransferable moveMessagePortToContext
    receiveMessageOnPort resourceLimits. postMessageToThread threadId= SHARE_ENV= Worker parentPort= workerData=
    BroadcastChannel setEnvironmentData getEnvironmentData`,
  vm: `Script createContext createScript runInContext runInNewContext runInThisContext isContext
    compileFunction measureMemory constants.`,
  async_hooks: `AsyncLocalStorage createHook executionAsyncId triggerAsyncId executionAsyncResource
    asyncWrapProviders. AsyncResource`,
  global: `process. global. Buffer clearImmediate setImmediate URL URLSearchParams DOMException
    AbortController AbortSignal Event EventTarget TextEncoder TextDecoder TransformStream
    TransformStreamDefaultController WritableStream WritableStreamDefaultController WritableStreamDefaultWriter
    ReadableStream ReadableStreamDefaultReader ReadableStreamBYOBReader ReadableStreamBYOBRequest
    ReadableByteStreamController ReadableStreamDefaultController ByteLengthQueuingStrategy CountQueuingStrategy
    TextEncoderStream TextDecoderStream CompressionStream DecompressionStream clearInterval clearTimeout setInterval
    setTimeout queueMicrotask structuredClone atob btoa BroadcastChannel MessageChannel MessagePort MessageEvent Blob
    File Performance PerformanceEntry PerformanceMark PerformanceMeasure PerformanceObserver
    PerformanceObserverEntryList PerformanceResourceTiming performance. fetch FormData Headers Request Response
    SharedArrayBuffer Atomics. WebAssembly. crypto. Crypto CryptoKey SubtleCrypto CustomEvent`,
  Intl: `getCanonicalLocales supportedValuesOf DateTimeFormat NumberFormat Collator PluralRules
    RelativeTimeFormat ListFormat Locale DisplayNames Segmenter`,
  "fs.constants": `O_RDONLY= O_WRONLY= O_RDWR= EXTENSIONLESS_FORMAT_JAVASCRIPT= EXTENSIONLESS_FORMAT_WASM=
    S_IFMT= S_IFREG= S_IFDIR= S_IFCHR= S_IFBLK= S_IFIFO= S_IFLNK= S_IFSOCK= O_CREAT= O_EXCL= O_NOCTTY= O_TRUNC=
    O_APPEND= O_DIRECTORY= O_NOATIME= O_NOFOLLOW= O_SYNC= O_DSYNC= O_DIRECT= O_NONBLOCK= S_IRWXU= S_IRUSR= S_IWUSR=
    S_IXUSR= S_IRWXG= S_IRGRP= S_IWGRP= S_IXGRP= S_IRWXO= S_IROTH= S_IWOTH= S_IXOTH= F_OK= R_OK= W_OK= X_OK=
    COPYFILE_EXCL= COPYFILE_FICLONE= COPYFILE_FICLONE_FORCE=`,
  "process.versions": `v8= uv= openssl= modules= icu=`,
  webcrypto: `subtle.`,
  performance: `clearMarks clearMeasures clearResourceTimings getEntries getEntriesByName getEntriesByType
    mark measure now setResourceTimingBufferSize timeOrigin= toJSON eventLoopUtilization nodeTiming.
    markResourceTiming timerify onresourcetimingbufferfull=`,
  FileHandle: `chmod chown createReadStream createWriteStream datasync readLines readableWebStream readv
    sync truncate utimes writev`,
};
