//! Clouds, clusters and the tools that describe them. For the big clouds, all but the verbs that only read ask.

use super::ask;

rules! {
    DESTROY = ask("cloud.destroy", "destroy infrastructure", "It deletes cloud resources or the data in them.")
        .for_good()
        .examples(
            &["terraform destroy", "tofu -chdir=x apply -destroy", "aws --profile p s3 rm s3://b/x",
              "aws s3 sync . s3://b --delete", "aws lambda delete-function --function-name get-user",
              "gcloud sql instances delete db", "az group delete -n x", "pulumi destroy", "heroku apps:destroy",
              "wrangler r2 bucket delete x"],
            &["terraform plan -destroy", "aws s3 rm s3://b/x --dryrun", "aws ec2 terminate-instances help"],
        )
        .on("terraform destroy
            terraform run-all|run|stack ... destroy
            terraform apply -destroy
            terraform state|workspace rm|delete
            pulumi destroy|down !--preview-only
            pulumi stack|state rm|delete
            cdk|cdktf|sst|serverless|sam|amplify destroy|remove|delete|terminate|down
            vagrant|eb|azd|chalice|skaffold|railway|tilt destroy|remove|delete|terminate|down
            aws * delete-*|terminate-*|purge-*|deregister-*|batch-delete-*|schedule-key-deletion !help
            aws s3 rm|rb !help
            aws s3 sync --delete
            gcloud|az|doctl|hcloud|linode-cli ... delete|delete-*|destroy|purge|terminate|rm
            scw|oci|ibmcloud|openstack|civo|vultr-cli ... delete|delete-*|destroy|purge|terminate|rm
            gsutil|s3cmd|s5cmd|mc|azcopy|b2|bq rm|rb|del|remove
            eksctl|kops|copilot|doppler|render ... delete
            fly|wrangler|supabase|turso|neonctl|pscale|atlas|railway ... delete|destroy
            heroku|dokku *:destroy|destroy|*:reset|*:remove|*:delete
            firebase *:delete|*:remove|*:disable");
    APPLY = ask("cloud.apply", "change infrastructure", "It changes live infrastructure.")
        .examples(
            &["terraform apply -auto-approve", "terragrunt run-all apply", "pulumi up", "ansible-playbook site.yml"],
            &["terraform plan", "terraform state list", "pulumi preview", "ansible-playbook --check site.yml",
              "ansible all -m ping"],
        )
        .on("terraform apply|import|taint|untaint|force-unlock|refresh
            terraform run-all|run|stack ... apply
            terraform state mv|push|replace-provider
            terraform init -migrate-state|-force-copy
            pulumi up|update|import|refresh|cancel !--preview-only
            cdk bootstrap|import|rollback|watch
            azd provision
            packer build
            ansible-playbook|ansible-pull * !-C|--check|--syntax-check|--list-*
            ansible -a|--args|-m|--module-name !-m=ping|-m=setup|-m=debug|-C|--check
            salt|salt-call ... state.*|cmd.*|pkg.*|service.* !test=True
            puppet apply !--noop
            nomad run|stop
            nomad job|node|alloc|system run|stop|revert|scale|dispatch|drain|restart|gc
            consul kv put|delete|import
            nixos-rebuild switch|boot|test");
    CHANGE = ask("cloud.change", "change cloud resources", "It changes something in a cloud account.")
        .examples(
            &["aws ec2 run-instances", "aws s3 cp a s3://b/", "aws --region x iam attach-role-policy",
              "gcloud run deploy api", "az vm stop -n x", "gsutil cp a gs://b", "fly scale count 0",
              "heroku config:set A=1", "doctl compute droplet create x"],
            &["aws ec2 describe-instances --region x", "aws --profile p s3 ls", "aws s3 cp s3://b/a .",
              "aws sts get-caller-identity", "aws logs tail /x --follow", "gcloud compute instances list --zone z",
              "gcloud config set project x", "az vm show -n x", "az login", "gcloud --project p logging read x",
              "aws --region x --output json ec2 describe-vpcs", "heroku logs"],
        )
        .on("aws s3 mv|mb|website !help
            aws s3 cp|sync * s3://*
            gsutil cp|rsync * ... gs://* $
            gcloud storage cp|rsync * ... gs://* $
            gsutil mv|mb|setmeta|compose|rewrite
            gsutil * set|ch
            s3cmd put|sync|mv|mb|setacl|setpolicy
            azcopy copy|cp|sync * https://*
            bq mk|load|cp|update|insert|truncate
            eksctl|kops create|upgrade|update|scale|drain|set|enable|replace|rolling-update
            fly launch|restart|suspend|resume|move
            fly * create|set|unset|import|count|vm|memory|stop|start
            fly * restart|kill|update|clone|run|remove|release|attach|detach|extend
            heroku|dokku create|restart|rollback|scale|*:create|*:set|*:unset
            heroku|dokku *:add|*:scale|*:restart|*:stop|*:on|*:off|*:promote
            heroku|dokku *:rollback|*:push|*:release|*:restore|*:rename
            heroku|dokku *:upgrade|*:transfer|*:copy|*:kill*|*:resize|*:rotate
            wrangler ... put|create|bulk|update !--local
            firebase *:set|*:update|*:push|*:import|*:create|*:clone|*:deploy|*:rollback
            supabase secrets|projects|branches|config set|unset|create|push
            railway variables --set
            stripe ... create|update|delete|cancel|post --live");
    CLUSTER_DELETE = ask("cluster.delete", "delete from a cluster", "It deletes workloads or data in a cluster.")
        .for_good()
        .examples(
            &["kubectl -n shop delete pod x", "helm uninstall web", "kind delete cluster"],
            &["kubectl delete pod x --dry-run=client"],
        )
        .on("kubectl delete|delete-project
            helm uninstall|delete|del|un
            helmfile destroy|delete
            kind|minikube|flux|velero|istioctl|kapp|colima delete|uninstall
            k3d|argocd|velero|kn * delete
            kubeadm|talosctl reset
            etcdctl del");
    CLUSTER_CHANGE = ask("cluster.change", "change a cluster", "It changes what runs in a cluster.")
        .examples(
            &["kubectl apply -f k8s/", "kubectl --context prod scale deploy/x --replicas=0",
              "kubectl rollout restart deploy/x", "helm upgrade --install web .", "argocd app sync web"],
            &["kubectl get pods -A", "kubectl rollout status deploy/x", "kubectl auth can-i delete pods",
              "helm template .", "kubectl logs -f web", "kubectl diff -f k8s/"],
        )
        .on("kubectl apply|create|replace|patch|edit|scale !view-last-applied !--local
            kubectl autoscale|set|label|annotate|expose|run|debug !view-last-applied !--local
            kubectl drain|cordon|uncordon|taint|certificate|new-app|new-project|start-build|adm
            kubectl rollout restart|undo|pause|resume
            kubectl cp * *:*
            kubectl config delete-*|unset|set-credentials
            helm install|upgrade|rollback
            helmfile apply|sync
            argocd app|appset|proj|cluster|repo sync|create|set|unset|rollback|patch|add|rm|terminate-op
            flux bootstrap|install|create|reconcile|suspend|resume !--export
            istioctl install|upgrade
            kubeadm|talosctl init|join|upgrade|apply-config|reboot
            velero restore create
            kapp deploy
            skaffold run|apply
            etcdctl put");
}

/// The verbs of `aws SERVICE VERB` that change nothing.
pub const AWS_READS: &str = "describe* list* get* head-* batch-get-* batch-describe-* search* lookup-* scan query \
    select* filter-* tail wait help validate* estimate-* simulate-* test-* check-* generate-* preview-* download-* \
    view-* detect-* ls presign start-query stop-query start-live-tail update-kubeconfig login logout package \
    assume-role* decode-*";

/// The other big clouds put their verb after any number of nouns, so they are known by the verbs that write.
pub const CLOUD_WRITES: &str = "create create-* update update-* deploy add add-* remove remove-* set set-* unset \
    start stop restart reset reset-* resize scale suspend resume enable disable import patch apply submit upgrade \
    rollback restore attach attach-* detach detach-* move mv promote* failover* migrate publish execute call invoke \
    run-command cancel deallocate redeploy reimage swap up upload upload-* assign regenerate* rotate* renew revoke \
    grant replace clone reboot shutdown poweroff power-* rebuild launch config-zip deploy-* undelete snapshot build";
/// Their groups of commands that only touch this machine.
pub const CLOUD_LOCAL: &str =
    "config auth components extension account configure context bicep emulators help topic version";
