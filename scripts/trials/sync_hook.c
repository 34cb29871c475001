/* Preloaded by power_cuts.py: calls back in place of every fsync, SQLite's included. */
void (*on_sync)(int);

int fsync(int fd) {
    if (on_sync) on_sync(fd);
    return 0;
}

int fdatasync(int fd) { return fsync(fd); }
