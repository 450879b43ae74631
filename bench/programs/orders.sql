-- Work for sqlite3 in bench/applications: fills a table, indexes it, joins, groups and sorts.
create table orders as
with recursive counter(id) as (select 1 union all select id + 1 from counter where id < 2600000)
select id, id * 7919 % 2600011 as parent, id * 31 % 5003 as customer, hex(id * id) as note
from counter;
create index by_parent on orders(parent);
select count(*), sum(length(a.note)) from orders a join orders b on a.id = b.parent;
select customer, count(*), max(note) from orders group by customer order by 3 desc limit 5;
select count(distinct substr(note, 5, 10)) from orders where note like '%3_35%';
