// A little of much of SQLite, the same in every run.
#include <sqlite3.h>
#include <stdio.h>

static int print_row(void *unused, int count, char **values, char **names)
{
    (void)unused, (void)names;
    for (int i = 0; i < count; i++)
        puts(values[i] ? values[i] : "null");
    return 0;
}

int main(void)
{
    sqlite3 *db;
    if (sqlite3_open(":memory:", &db) != SQLITE_OK)
        return 2;
    int status = sqlite3_exec(
        db,
        "create table t(a integer primary key, b text, c real);"
        "create index by_b on t(b);"
        "create trigger r after delete on t begin update t set c = c + 1 where a = old.a + 1; end;"
        "with recursive n(i) as (select 1 union all select i + 1 from n where i < 500)"
        "  insert into t select i, printf('%x', i * 7919 % 257), i / 3.0 from n;"
        "delete from t where b like '%a';"
        "select b, count(*), avg(c) from t group by b having count(*) > 1 order by 3 desc limit 5;"
        "select sum(x.c) over (order by x.a) from t x join t y on x.b = y.b limit 5;"
        "select json_extract(json_object('k', upper(b)), '$.k'), date(a * 86400, 'unixepoch') from t limit "
        "5;",
        print_row, NULL, NULL);
    return sqlite3_close(db) || status;
}
