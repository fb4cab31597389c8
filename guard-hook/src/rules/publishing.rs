//! What other people will see or depend on.

use super::ask;

rules! {
    OPERATOR = ask("publish.operator", "publish", "It publishes the operator's work.");
    FORGE_DELETE = ask("publish.forge-delete", "delete on the forge", "It deletes something on GitHub or GitLab.")
        .for_good()
        .examples(
            &["gh repo delete me/shop --yes", "gh release delete v1", "gh api -X DELETE repos/me/shop"],
            &["gh alias delete co"],
        )
        .on("gh|glab * delete|delete-asset|item-delete|field-delete !alias|config
            gh|glab api -X=DELETE|--method=DELETE|-XDELETE|-X=delete|--method=delete");
    FORGE = ask("publish.forge", "publish on the forge",
        "It changes pull requests, issues, releases or settings that others see.")
        .examples(
            &["gh pr create --fill", "gh -R a/b issue comment 1 -b hi", "gh pr merge 3",
              "gh api repos/a/b/issues -f title=x", "glab mr approve 2", "gh api graphql -f query='mutation { x }'"],
            &["gh pr view 3", "gh pr checkout 3", "gh pr list --search merge", "gh api repos/a/b",
              "gh api -X GET search/code -f q=x", "gh api graphql -f query='{ viewer { login } }'"],
        )
        .on("gh|glab pr|mr|issue|discussion create|new|comment|note|edit|update
            gh|glab pr|mr|issue|discussion close|reopen|merge|review|approve|revoke|ready
            gh|glab pr|mr|issue lock|unlock|pin|unpin|transfer|update-branch|revert|rebase|accept
            gh issue develop !-l|--list
            gh|glab release|gist|snippet|label|project create|new|edit|upload|rename
            gh|glab release|gist|snippet|label|project close|copy|link|item-add|item-create|item-edit
            gh|glab repo create|new|edit|fork|rename|archive|unarchive|transfer|mirror
            gh repo sync *
            gh repo deploy-key|autolink add|create|delete
            gh workflow run|enable|disable
            gh run rerun|cancel
            gh codespace create|rebuild
            glab ci|pipeline run|retry|cancel|trigger
            glab variable set|update
            gh|glab api -X=P*|--method=P*|-XP*|-X=p*|--method=p* !graphql
            gh|glab api -f|-F|--field|--raw-field|--input !graphql !-X=GET|--method=GET|-XGET
            gh|glab api graphql ... *mutation*|query=@*
            gh|glab api graphql --input
            hub pull-request|create|fork|delete|push
            hub release|issue create|edit|delete");
    PACKAGE = ask("publish.package", "publish a package", "It publishes or withdraws a package or release.").for_good()
        .examples(
            &["npm publish", "pnpm -r publish", "cargo +stable publish", "python -m twine upload dist/*",
              "./gradlew :lib:publish", "mvn clean deploy", "npx semantic-release", "cargo release patch --execute",
              "yarn npm publish"],
            &["npm publish --dry-run", "npm pack", "cargo build --release", "./gradlew publishToMavenLocal",
              "goreleaser --snapshot", "npm view react dist-tags"],
        )
        .on("npm pub|publ|publi|publis
            npm|pnpm|yarn|bun publish|unpublish|deprecate|undeprecate
            npm|pnpm|yarn dist-tag|dist-tags|tag|owner|access|team add|rm|remove|set|grant
            npm|pnpm|yarn dist-tag|dist-tags|tag|owner|access|team revoke|public|restricted|create|destroy
            yarn npm publish
            yarn workspace|workspaces ... publish
            lerna|changeset|changesets|rush|jsr|deno|vsce|ovsx|clawhub publish|unpublish
            nx release !version|changelog|plan
            semantic-release|release-it|np|auto-publish|gh-pages !-d=|--preview|--noop
            release-plz release|release-pr
            cargo publish|yank !-n
            cargo owner -a|--add|-r|--remove
            cargo release|smart-release -x|--execute
            cargo workspaces|ws publish
            twine|anaconda|conan|maturin|devpi|cabal|stack upload|register|publish
            poetry|uv|hatch|flit|pdm|rye|pixi|luarocks|elm|gleam|vagrant publish|upload
            setup.py ... upload|register
            gem push|yank
            gem owner -a|--add|-r|--remove
            rake release|release:*
            mvn ... deploy|deploy:*|*:deploy|release:perform|release:prepare|jib:build
            gradle ... publish*|*:publish*|uploadArchives !*MavenLocal*
            gradle ... release|jib|*AndRelease*|appDistributionUpload* !*MavenLocal*
            sbt ... publish|+publish|publishSigned|+publishSigned|release|ci-release|sonatype*
            lein deploy|release
            dotnet nuget push|delete
            nuget|choco push|delete
            mix hex.publish|hex.retire
            rebar3 hex publish
            dart|flutter pub publish !-n
            pod trunk|repo push|delete|deprecate
            swift package-registry publish
            goreleaser release !--snapshot|--skip=*publish*|--skip-publish
            goreleaser $ !--snapshot|--skip=*publish*|--skip-publish
            helm|buf|oras|cog|butler push|cm-push
            ansible-galaxy collection|role publish|import
            hf|huggingface-cli upload|upload-large-folder
            hf|huggingface-cli repo|repo-files create|delete
            snapcraft upload|release
            web-ext sign
            dput");
    IMAGE = ask("publish.image", "publish an image",
        "It sends a container image to a registry, or removes one from it.").for_good()
        .examples(
            &["docker push shop:1", "podman image push x", "docker buildx build --push .",
              "skopeo copy dir:x docker://r/x"],
            &["docker pull redis", "docker build -t push ."],
        )
        .on("docker|buildah push
            docker image|compose|manifest|plugin push|publish
            docker build|buildx --push|--output=*push=true*|--output=type=registry*|-o=type=registry*
            docker buildx imagetools create
            skopeo copy|sync * docker://*
            skopeo delete
            crane|regctl push|copy|cp|delete|tag|mutate
            ko build|publish|apply !-L|--local|--push=false
            pack build --publish
            cosign sign|attest");
    DEPLOY = ask("publish.deploy", "deploy", "It deploys, or changes a live site or app.")
        .examples(
            &["vercel --prod", "npx vercel", "netlify deploy", "flyctl deploy", "npx wrangler@3 deploy",
              "firebase deploy", "sls deploy -s prod", "cap production deploy", "mkdocs gh-deploy"],
            &["vercel dev", "vercel ls", "netlify status", "wrangler dev", "wrangler deploy --dry-run", "fly logs"],
        )
        .on("vercel $
            vercel deploy|redeploy|promote|rollback|remove|rm|.|./*
            vercel alias|env|domains|dns|project|certs set|add|rm|remove|update|buy|move
            netlify deploy|sites:create|sites:delete|env:set|env:unset|env:import
            fly|railway|firebase|serverless|sst|amplify|eb|kamal deploy|deploy:*
            copilot|chalice|zappa|modal|deployctl|cdk|cdktf|sam|azd deploy|deploy:*
            wrangler deploy|publish|rollback
            wrangler pages|versions|triggers deploy|publish|upload
            railway up|redeploy
            amplify push|publish
            azd up
            kamal setup|redeploy|rollback|remove
            zappa update|undeploy|rollback
            sam sync|publish
            supabase functions deploy
            convex|docusaurus|hugo|hexo|skaffold|shopify|dep deploy
            mina|ng|forge|sanity|trigger.dev|databricks|dokku deploy
            shopify theme|app push|publish|deploy
            databricks bundle deploy|destroy
            cap * deploy|deploy:* !deploy:check|-n
            mkdocs gh-deploy
            mike deploy -p|--push
            eas submit|update|deploy
            expo publish
            fastlane ... release|deploy*|beta|deliver|supply|pilot|upload_*
            surge !list|whoami|login");
    BY_NAME = ask("publish.by-name", "run a deploy script",
        "The script cannot be read, and its name says that it publishes.")
        .examples(
            &["./deploy.sh", "npm run release", "make publish-docs", "node scripts/deploy.js", "just deploy"],
            &["npm run build:release", "python test_release.py", "cat deploy.sh", "make -n deploy",
              "./target/release/shop"],
        );
    MESSAGE = ask("publish.message", "send a message", "It sends mail or a message to other people.").for_good()
        .examples(
            &["echo hi | mail -s hi a@example.com", "curl -d '{}' https://hooks.slack.com/services/x"],
            &["mail"],
        )
        .on("mail|mailx|mutt|sendmail|msmtp|swaks ... *@*
            sendmail|msmtp -t");
    REQUEST = ask("publish.request", "change a remote service", "It changes or deletes something through a web API.")
        .for_good()
        .examples(
            &["curl -X DELETE https://example.com/users/1", "curl -d '{}' https://api.github.com/repos/a/b/issues",
              "http PUT example.com/a x=1", "curl -XDELETE localhost:9200/orders"],
            &["curl https://api.github.com/repos/a/b", "curl -X DELETE localhost:3000/todos/1",
              "curl -d q=1 https://example.com/search"],
        );
}
