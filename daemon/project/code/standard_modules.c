#include "project/code/modules.h"

/* Both lists are in the order of strcmp(). */
// clang-format off
static const char *const current[] = {
	"__future__", "__main__", "_abc", "_aix_support", "_ast", "_asyncio", "_bisect",
	"_blake2", "_bootsubprocess", "_bz2", "_codecs", "_codecs_cn", "_codecs_hk",
	"_codecs_iso2022", "_codecs_jp", "_codecs_kr", "_codecs_tw", "_collections",
	"_collections_abc", "_colorize", "_compat_pickle", "_compression", "_contextvars", "_csv",
	"_ctypes", "_curses", "_curses_panel", "_datetime", "_dbm", "_decimal", "_elementtree",
	"_frozen_importlib", "_frozen_importlib_external", "_functools", "_gdbm", "_hashlib",
	"_heapq", "_imp", "_interpreters", "_io", "_json", "_locale", "_lsprof", "_lzma",
	"_markupbase", "_md5", "_multibytecodec", "_multiprocessing", "_opcode", "_operator",
	"_osx_support", "_overlapped", "_pickle", "_posixshmem", "_posixsubprocess", "_py_abc",
	"_pydecimal", "_pyio", "_pyrepl", "_queue", "_random", "_scproxy", "_sha1", "_sha256",
	"_sha3", "_sha512", "_signal", "_sitebuiltins", "_socket", "_sqlite3", "_sre", "_ssl",
	"_stat", "_statistics", "_string", "_strptime", "_struct", "_symtable", "_thread",
	"_threading_local", "_tkinter", "_tokenize", "_tracemalloc", "_typing", "_uuid",
	"_warnings", "_weakref", "_weakrefset", "_winapi", "_zoneinfo", "_zstd", "abc",
	"annotationlib", "antigravity", "argparse", "array", "ast", "asyncio", "atexit", "base64",
	"bdb", "binascii", "bisect", "builtins", "bz2", "cProfile", "calendar", "cmath", "cmd",
	"code", "codecs", "codeop", "collections", "colorsys", "compileall", "compression",
	"concurrent", "configparser", "contextlib", "contextvars", "copy", "copyreg", "csv",
	"ctypes", "curses", "dataclasses", "datetime", "dbm", "decimal", "difflib", "dis",
	"doctest", "email", "encodings", "ensurepip", "enum", "errno", "faulthandler", "fcntl",
	"filecmp", "fileinput", "fnmatch", "fractions", "ftplib", "functools", "gc",
	"genericpath", "getopt", "getpass", "gettext", "glob", "graphlib", "grp", "gzip",
	"hashlib", "heapq", "hmac", "html", "http", "idlelib", "imaplib", "importlib", "inspect",
	"io", "ipaddress", "itertools", "json", "keyword", "linecache", "locale", "logging",
	"lzma", "mailbox", "marshal", "math", "mimetypes", "mmap", "modulefinder", "msvcrt",
	"multiprocessing", "netrc", "nt", "ntpath", "nturl2path", "numbers", "opcode", "operator",
	"optparse", "os", "pathlib", "pdb", "pickle", "pickletools", "pkgutil", "platform",
	"plistlib", "poplib", "posix", "posixpath", "pprint", "profile", "pstats", "pty", "pwd",
	"py_compile", "pyclbr", "pydoc", "pydoc_data", "pyexpat", "queue", "quopri", "random",
	"re", "readline", "reprlib", "resource", "rlcompleter", "runpy", "sched", "secrets",
	"select", "selectors", "shelve", "shlex", "shutil", "signal", "site", "smtplib", "socket",
	"socketserver", "sqlite3", "sre_compile", "sre_constants", "sre_parse", "ssl", "stat",
	"statistics", "string", "stringprep", "struct", "subprocess", "symtable", "sys",
	"sysconfig", "syslog", "tabnanny", "tarfile", "tempfile", "termios", "textwrap", "this",
	"threading", "time", "timeit", "tkinter", "token", "tokenize", "tomllib", "trace",
	"traceback", "tracemalloc", "tty", "turtle", "turtledemo", "types", "typing",
	"unicodedata", "unittest", "urllib", "uuid", "venv", "warnings", "wave", "weakref",
	"webbrowser", "winreg", "winsound", "wsgiref", "xml", "xmlrpc", "zipapp", "zipfile",
	"zipimport", "zlib", "zoneinfo",
};

/* In Python 2, or in some version from 3.6 on, but not in 3.14. */
static const char *const removed[] = {
	"BaseHTTPServer", "Bastion", "CGIHTTPServer", "ConfigParser", "Cookie", "DocXMLRPCServer",
	"HTMLParser", "MimeWriter", "Queue", "ScrolledText", "SimpleHTTPServer",
	"SimpleXMLRPCServer", "SocketServer", "StringIO", "Tix", "Tkconstants", "Tkinter",
	"UserDict", "UserList", "UserString", "__builtin__", "_crypt", "_dummy_thread", "_msi",
	"_winreg", "aifc", "anydbm", "asynchat", "asyncore", "audioop", "binhex", "bsddb",
	"cPickle", "cStringIO", "cgi", "cgitb", "chunk", "commands", "compiler", "cookielib",
	"copy_reg", "crypt", "dbhash", "dircache", "distutils", "dumbdbm", "dummy_thread",
	"dummy_threading", "exceptions", "formatter", "fpformat", "future_builtins", "gdbm",
	"hotshot", "htmlentitydefs", "htmllib", "httplib", "ihooks", "imghdr", "imp", "imputil",
	"lib2to3", "macpath", "mailcap", "markupbase", "md5", "mhlib", "mimetools", "mimify",
	"msilib", "multifile", "mutex", "new", "nis", "nntplib", "ossaudiodev", "parser", "pipes",
	"popen2", "posixfile", "repr", "rexec", "rfc822", "robotparser", "sets", "sgmllib", "sha",
	"smtpd", "sndhdr", "spwd", "statvfs", "sunau", "symbol", "telnetlib", "thread",
	"tkColorChooser", "tkFileDialog", "tkFont", "tkMessageBox", "tkSimpleDialog", "ttk",
	"urllib2", "urlparse", "uu", "whichdb", "xdrlib", "xmlrpclib",
};
// clang-format on

static int compare_top_name(const void *module, const void *entry)
{
	const char *name = *(const char *const *)entry;
	const size_t length = strcspn(module, ".");
	const int order = strncmp(module, name, length);

	return order ? order : -(name[length] != '\0');
}

bool module_was_removed(const char *module)
{
	return bsearch(module, removed, COUNT_OF(removed), sizeof(*removed), compare_top_name);
}

bool module_is_standard(const char *module)
{
	return bsearch(module, current, COUNT_OF(current), sizeof(*current), compare_top_name) ||
	       module_was_removed(module);
}
