"""The files of the fake node, and the two ways of serving them."""

import errno
import os
import stat
import threading
from collections import defaultdict

try:
    import fusepy
except (ImportError, OSError):
    fusepy = None

CAN_MOUNT = fusepy is not None and os.access("/dev/fuse", os.R_OK | os.W_OK)


def refuse(error):
    raise OSError(error, os.strerror(error))


class Tree:
    """Paths below /sys or /dev. A file is a constant or a function, and may have a writer."""

    def __init__(self):
        self.readers = {}
        self.writers = {}
        self.folders = defaultdict(set)
        self.lock = threading.RLock()
        self.write_log = []
        self.before_read = lambda path: None
        self.before_write = lambda path, text: None
        self.forbidden = set()
        self.only_root_writes = False
        self.registers = set()

    def add(self, folder, files):
        for name, content in files.items():
            path = f"{folder}/{name}".strip("/")
            reader, writer = content if isinstance(content, tuple) else (content, None)
            self.readers[path] = reader if callable(reader) else lambda value=reader: value
            if writer:
                self.writers[path] = writer
            while path:
                path, _, child = path.rpartition("/")
                self.folders[path].add(child)

    def remove(self, path):
        del self.readers[path]
        folder, _, name = path.rpartition("/")
        self.folders[folder].remove(name)

    def add_registers(self, path, registers):
        """A device that is read at an address, as msr is."""

        def read(address):
            return (registers[address]() if address in registers else refuse(errno.EIO)).to_bytes(
                8, "little"
            )

        self.add("", {path: read})
        self.registers.add(path)

    def read(self, path, offset=0):
        if offset and path not in self.registers:
            return b""
        self.before_read(path)
        with self.lock:
            value = self.readers[path](*([offset] if path in self.registers else []))
        return value if isinstance(value, bytes) else f"{value}\n".encode()

    def write(self, path, text):
        self.before_write(path, text)
        with self.lock:
            self.writers[path](text)
            self.write_log.append((path, text))


class Mounted:
    """Serves a tree through FUSE, so that every read and write meets its rules."""

    def __init__(self, tree, folder):
        ready = threading.Event()

        def may_write(path):
            is_root = fusepy.fuse_get_context()[0] == 0
            return path in tree.writers and (is_root or not tree.only_root_writes)

        def permit(path, wants_to_write):
            path = path[1:]
            if path in tree.forbidden or (wants_to_write and not may_write(path)):
                refuse(errno.EACCES)
            return 0

        class Operations(fusepy.Operations):
            use_ns = True
            flush = getxattr = listxattr = None

            def init(self, path):
                ready.set()

            def getattr(self, path, handle=None):
                if path[1:] in tree.readers:
                    return {"st_mode": stat.S_IFREG | 0o644, "st_nlink": 1, "st_size": 4096}
                if path[1:] not in tree.folders:
                    refuse(errno.ENOENT)
                return {"st_mode": stat.S_IFDIR | 0o755, "st_nlink": 2}

            def readdir(self, path, handle):
                return [".", "..", *tree.folders[path[1:]]]

            def access(self, path, mode):
                return permit(path, mode & os.W_OK)

            def open(self, path, flags):
                return permit(path, flags & os.O_ACCMODE != os.O_RDONLY)

            def truncate(self, path, length, handle=None):
                return 0

            def read(self, path, size, offset, handle):
                return tree.read(path[1:], offset)

            def write(self, path, data, offset, handle):
                tree.write(path[1:], data.decode().strip())
                return len(data)

        self.folder = folder
        folder.mkdir(parents=True)
        options = dict(foreground=True, direct_io=True, allow_other=os.geteuid() == 0)
        self.thread = threading.Thread(
            target=fusepy.FUSE, args=(Operations(), str(folder)), kwargs=options, daemon=True
        )
        self.thread.start()
        assert ready.wait(120), "FUSE did not mount"

    def close(self):
        os.spawnlp(os.P_WAIT, "fusermount", "fusermount", "-uz", str(self.folder))
        self.thread.join(2)


class Mirrored:
    """Serves a tree as plain files, a few milliseconds behind. It cannot refuse anything."""

    def __init__(self, tree, folder):
        self.tree = tree
        self.folder = folder
        self.shown = {}
        self.stopping = threading.Event()
        self.refresh()
        self.thread = threading.Thread(target=self.serve, daemon=True)
        self.thread.start()

    def refresh(self):
        for path in self.tree.readers:
            file = self.folder / path
            if path in self.tree.writers and path in self.shown:
                found = file.read_bytes()
                if found and found != self.shown[path]:
                    self.shown[path] = found
                    self.tree.write(path, found.decode().strip())
            elif (content := self.tree.read(path)) != self.shown.get(path):
                self.shown[path] = content
                file.parent.mkdir(parents=True, exist_ok=True)
                draft = self.folder / "draft"
                draft.write_bytes(content)
                draft.replace(file)

    def serve(self):
        while not self.stopping.wait(0.001):
            self.refresh()

    def close(self):
        self.stopping.set()
        self.thread.join()
        self.refresh()
