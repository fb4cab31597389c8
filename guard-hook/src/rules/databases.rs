//! Databases and ORMs. `programs::database` reads the statements that a client is given.

use super::ask;

rules! {
    DESTROY = ask("database.destroy", "delete data", "It drops or empties a database, or deletes rows.").for_good()
        .examples(
            &["psql -c 'DROP TABLE users'", "mysql shop <<< 'delete from orders'", "redis-cli -n 2 flushall",
              "dropdb shop", "mongosh --eval 'db.users.deleteMany({})'", "npx prisma migrate reset",
              "bin/rails db:drop", "php artisan migrate:fresh", "python manage.py flush",
              "sqlite3 app.db 'select 1; truncate t'", "npm run db:reset"],
            &["psql -c \"select * from log where text = 'drop table'\"", "redis-cli get del",
              "sqlite3 :memory: 'drop table t'", "mongosh --eval 'db.users.find()'", "pg_dump shop"],
        )
        .on("dropdb|dropuser|pg_dropcluster|pg_resetwal
            mysqladmin ... drop
            prisma migrate reset
            prisma db push --force-reset|--accept-data-loss
            rails|rake ... db:drop*|db:reset*|db:purge*|db:truncate_all
            rails|rake ... db:schema:load*|db:structure:load|db:migrate:reset|db:seed:replant
            artisan migrate:fresh|migrate:reset|migrate:refresh|db:wipe !--pretend
            manage.py flush|reset_db|reset_schema
            console doctrine:database:drop|doctrine:schema:drop|doctrine:fixtures:load|d:d:d
            mix ... ecto.drop|ecto.reset
            sequelize db:drop
            typeorm|mikro-orm ... schema:drop|schema:fresh|migration:fresh
            ace migration:fresh|migration:reset|migration:refresh|db:wipe|db:truncate
            supabase|diesel|sqlx|wp db|database reset|drop|clean
            supabase stop --no-backup
            flyway ... clean
            liquibase ... drop-all|dropAll
            mvn|gradle ... flyway:clean|flywayClean|liquibase:dropAll
            dbmate|migrate|goose|drizzle-kit ... drop|reset
            atlas schema clean
            sea-orm-cli migrate fresh|refresh|reset
            dotnet ef database drop
            influx ... delete
            kafka-topics|kafka-consumer-groups --delete
            rabbitmqctl reset|force_reset|purge_queue|delete_*");
    MIGRATE = ask("database.migrate", "migrate a database", "It changes a database's schema or data.")
        .examples(
            &["python manage.py migrate", "alembic upgrade head", "pnpm prisma migrate deploy",
              "bundle exec rake db:migrate", "npx knex migrate:rollback", "goose -dir m postgres x up",
              "dotnet ef database update"],
            &["python manage.py migrate --plan", "alembic upgrade head --sql", "prisma generate",
              "rails db:migrate:status", "alembic revision -m x", "prisma migrate dev --create-only"],
        )
        .on("prisma migrate dev|deploy|resolve !--create-only
            prisma db push|execute|seed
            drizzle-kit push|push:*|migrate
            manage.py migrate|loaddata|createsuperuser|changepassword|clearsessions !--plan|--check
            alembic upgrade|downgrade|stamp !--sql
            flask db upgrade|downgrade|stamp !--sql
            aerich upgrade|downgrade
            rails|rake ... db:migrate*|db:rollback*|db:seed !db:migrate:status*
            rails|rake ... db:setup|db:prepare|db:create*|db:fixtures:load !db:migrate:status*
            artisan migrate|migrate:rollback|db:seed !--pretend
            console doctrine:migrations:migrate|doctrine:migrations:execute|doctrine:database:create|d:m:m
            console doctrine:schema:update -f|--force
            mix ... ecto.migrate|ecto.rollback|ecto.setup|ecto.create|ecto.load
            knex migrate:latest|migrate:up|migrate:down|migrate:rollback|seed:run
            sequelize db:migrate|db:migrate:undo*|db:seed*|db:create
            typeorm|mikro-orm|ace ... migration:run|migration:revert|migration:rollback
            typeorm|mikro-orm|ace ... migration:up|migration:down|schema:sync|db:seed
            mikro-orm schema:update|schema:create -r|--run
            diesel|sqlx migration|migrate run|revert|redo
            diesel|sqlx ... setup
            sea-orm-cli migrate up|down
            flyway ... migrate|undo|repair|baseline
            liquibase ... update|update-count|rollback|rollback-count|rollbackCount|changelog-sync
            mvn|gradle ... flyway:migrate|flywayMigrate|liquibase:update|liquibase:rollback
            dbmate|migrate|goose ... up|up-*|down|down-*|redo|rollback|force|migrate
            sql-migrate|db-migrate|node-pg-migrate|migrate-mongo ... up|up-*|down|down-*|redo|rollback|force|migrate
            atlas|hasura schema|migrate|metadata|seed apply|down|clear
            supabase db|migration push|up|down|repair
            wrangler d1 migrations apply !--local
            sqitch deploy|revert|rebase
            dotnet ef database update
            dbt run|build|seed|snapshot|run-operation");
    CHANGE = ask("database.change", "change a database", "It writes to a database.").for_good()
        .examples(
            &["psql -c \"update users set admin = true\"", "psql shop -f missing.sql", "redis-cli set a 1",
              "pg_restore -d shop x", "gunzip -c dump.gz | mysql shop",
              "wrangler d1 execute db --command 'alter table t add x'"],
            &["psql -c '\\dt'", "psql -c 'explain select updated_at from t'", "sqlite3 app.db .schema",
              "pg_restore -l x"],
        )
        .on("pg_restore -d|--dbname
            mongorestore|mongoimport|mysqlimport|createuser|createdb|pgloader
            mysqladmin ... create|password|shutdown
            pg_ctl stop|restart|promote
            wp db import
            wp search-replace");
}
