// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of a device. */
#include <linux/module.h>
#include <linux/rtnetlink.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_marshall.h>

#include "../nic/psp.h"
#include "attributes.h"
#include "qp.h"

#define MAX_COMP_VECTORS 64

static const struct mrv_admin *admin;

/*
 * An older provider's command is shorter, and is padded with zeros. A newer one's is longer, and
 * is refused unless the excess is zero.
 */
int mrv_read_command(struct ib_udata *udata, void *cmd, size_t size)
{
	int err = copy_struct_from_user(cmd, size, udata->inbuf, udata->inlen);

	return err == -E2BIG ? -EOPNOTSUPP : err;
}

int mrv_respond(struct ib_udata *udata, const void *resp, size_t size)
{
	return udata->outlen ? ib_copy_to_udata(udata, (void *)resp, min(size, udata->outlen)) :
			       -EINVAL;
}

static int mrv_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			    struct ib_udata *udata)
{
	if (udata && udata->inlen && !ib_is_udata_cleared(udata, 0, udata->inlen))
		return -EOPNOTSUPP;

	*attr = (struct ib_device_attr){
		MRV_DEVICE_LIMITS,
		.fw_ver = mrv_firmware_version(),
		.sys_image_guid = ibdev->node_guid,
		.page_size_cap = GENMASK(30, 12),
		.device_cap_flags = IB_DEVICE_CURR_QP_STATE_MOD | IB_DEVICE_PORT_ACTIVE_EVENT |
				    IB_DEVICE_SYS_IMAGE_GUID | IB_DEVICE_RC_RNR_NAK_GEN |
				    IB_DEVICE_SRQ_RESIZE | IB_DEVICE_MEM_MGT_EXTENSIONS |
				    IB_DEVICE_MEM_WINDOW | IB_DEVICE_MEM_WINDOW_TYPE_2B,
		.kernel_cap_flags = IBK_ALLOW_USER_UNREG,
		.max_send_sge = METAROCE_MAX_SGE,
		.max_recv_sge = METAROCE_MAX_SGE,
		.atomic_cap = IB_ATOMIC_HCA,
		.max_fast_reg_page_list_len = MRV_MAX_FAST_PAGES,
	};
	return 0;
}

static int mrv_alloc_ucontext(struct ib_ucontext *ibuc, struct ib_udata *udata)
{
	return 0;
}

/* Nothing to undo: a context has no state, and mapped rings hold references to their pages. */
static void mrv_release_ucontext(struct ib_ucontext *ibuc)
{
}

static int mrv_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	mrv_nic_pd(ibpd)->dev = mrv_nic(ibpd->device);
	return mrn_charge(mrv_nic(ibpd->device), MRN_RES_PD);
}

static int mrv_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	mrn_uncharge(mrv_nic(ibpd->device), MRN_RES_PD);
	return 0;
}

static void reap_connections(struct work_struct *work)
{
	mrn_conns_reap(&container_of(work, struct mrv_device, reaper.work)->nic, false);
}

void mrn_host_reap_later(struct mrn_device *nic, u32 delay_ms)
{
	schedule_delayed_work(&mrv_device_of(nic)->reaper, msecs_to_jiffies(delay_ms));
}

static void do_psp_work(struct work_struct *work)
{
	mrn_psp_work(&container_of(work, struct mrv_device, psp_worker)->nic);
}

void mrn_host_psp_work_soon(struct mrn_device *nic)
{
	queue_work(system_highpri_wq, &mrv_device_of(nic)->psp_worker);
}

/* Every verbs object is gone by now, and so is every GID. */
static void mrv_dealloc_driver(struct ib_device *ibdev)
{
	struct mrv_device *dev = mrv_device(ibdev);

	cancel_delayed_work_sync(&dev->reaper);
	mrn_conns_reap(&dev->nic, true);
	rtnl_lock();
	mrv_planes_close(dev);
	rtnl_unlock();
	cancel_work_sync(&dev->speed_reader);
	/* A packet or a poller may still be on its way through. */
	synchronize_net();
	cancel_work_sync(&dev->psp_worker);
	/* That work, and the end of the last connections, may have asked for the reaper again. */
	cancel_delayed_work_sync(&dev->reaper);
	if (dev->admin)
		admin->detach(dev);
	ibdev->dev.parent = NULL;
	dev->backend->release(dev);
	mrn_device_exit(&dev->nic);
	dev_put(dev->netdev);
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.driver_id = METAROCE_DRIVER_ID,
	.uverbs_abi_ver = METAROCE_ABI_VERSION,

	.alloc_pd = mrv_alloc_pd,
	.alloc_ucontext = mrv_alloc_ucontext,
	.dealloc_driver = mrv_dealloc_driver,
	.dealloc_pd = mrv_dealloc_pd,
	.dealloc_ucontext = mrv_release_ucontext,
	.disassociate_ucontext = mrv_release_ucontext,
	.mmap = mrv_ring_mmap,
	.mmap_free = mrv_ring_mmap_free,
	.query_device = mrv_query_device,

	INIT_RDMA_OBJ_SIZE(ib_pd, mrv_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, mrv_ucontext, ibuc),
};

/**
 * mrv_device_init() - Prepare a device that ib_alloc_device() has returned
 * @dev: the device
 * @backend: what moves its packets
 * @netdev: what gives it addresses
 *
 * The caller holds RTNL. From here on, ib_dealloc_device() undoes all that was
 * done, and calls the back end's release().
 */
void mrv_device_init(struct mrv_device *dev, const struct mrv_backend *backend,
		     struct net_device *netdev)
{
	const struct ib_device_ops *const tables[] = {
		&device_ops, &mrv_port_ops, &mrv_ah_ops, &mrv_cq_ops, &mrv_mr_ops, &mrv_mw_ops,
		&mrv_qp_ops, &mrv_post_ops, &mrv_srq_ops, &mrv_monitor_ops,
	};
	struct ib_device *ibdev = &dev->ibdev;
	unsigned int i;

	dev_hold(netdev);
	dev->netdev = netdev;
	dev->net = dev_net(netdev);
	dev->backend = backend;
	dev->udp_port = MRT_UDP_PORT;
	mrn_device_init(&dev->nic, ibdev->name);
	INIT_DELAYED_WORK(&dev->reaper, reap_connections);
	INIT_WORK(&dev->psp_worker, do_psp_work);
	dev->port_caps = IB_PORT_CM_SUP;

	/* In exclusive mode, ib_core puts a new device in init_net. Ours is its netdev's. */
	if (!rdma_dev_access_netns(ibdev, dev->net))
		write_pnet(&ibdev->coredev.rdma_net, dev->net);
	strscpy(ibdev->node_desc, "Meta-RoCE", sizeof(ibdev->node_desc));
	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->phys_port_cnt = 1;
	ibdev->num_comp_vectors = min_t(int, num_possible_cpus(), MAX_COMP_VECTORS);
	ibdev->uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) |
				  BIT_ULL(IB_USER_VERBS_CMD_POST_RECV) |
				  BIT_ULL(IB_USER_VERBS_CMD_POST_SRQ_RECV) |
				  BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ);
	for (i = 0; i < ARRAY_SIZE(tables); i++)
		ib_set_device_ops(ibdev, tables[i]);
	mrv_planes_init(dev);
}

/* The back end has set the node GUID, and does not hold RTNL. */
int mrv_device_register(struct mrv_device *dev, const char *name)
{
	int err;

	flush_work(&dev->speed_reader);
	err = ib_device_set_netdev(&dev->ibdev, dev->netdev, MRV_PORT);
	if (!err)
		err = admin->attach(dev, name);
	if (!err)
		err = ib_register_device(&dev->ibdev, name, NULL);
	/* ib_core reports a name that is taken as -ENFILE. */
	return err == -ENFILE ? -EEXIST : err;
}

/* For the back end's notifier, once the device is registered. */
void mrv_netdev_event(struct mrv_device *dev, unsigned long event)
{
	if (event == NETDEV_CHANGENAME)
		admin->netdev_renamed(dev);
}

void mrv_planes_changed(struct mrv_device *dev)
{
	admin->planes_changed(dev);
}

void mrn_host_health_changed(struct mrn_device *nic)
{
	mrv_planes_changed(mrv_device_of(nic));
}

/* What comes to UDP port @port: an enum mrn_encapsulation, or -EINVAL. */
int mrv_encapsulation_at(const struct mrv_device *dev, u16 port)
{
	return mrn_encapsulation_at(READ_ONCE(dev->nic.framing), READ_ONCE(dev->udp_port), port);
}
EXPORT_SYMBOL_GPL(mrv_encapsulation_at);

/**
 * mrv_set_wire() - Change how a device's packets travel
 * @dev: the device
 * @encapsulation: an enum mrn_encapsulation, or -1 to keep it
 * @udp_port: the port, or 0 to keep it
 *
 * Return: 0, or an error. Both ends must agree, so it is -EBUSY while there are connections.
 */
int mrv_set_wire(struct mrv_device *dev, int encapsulation, u16 udp_port)
{
	const struct mrn_framing *framing;
	int err = 0;

	mutex_lock(&dev->nic.mutex);
	framing = encapsulation < 0 ? dev->nic.framing : &mrn_framings[encapsulation];
	udp_port = udp_port ?: dev->udp_port;
	if (udp_port != dev->udp_port || framing != dev->nic.framing) {
		err = mrn_device_is_connected(&dev->nic) ? -EBUSY :
		      dev->backend->listen(dev, udp_port, mrn_framing_port(framing, udp_port));
		if (!err) {
			mrn_conns_destroy_lingering(&dev->nic, true);
			WRITE_ONCE(dev->udp_port, udp_port);
			WRITE_ONCE(dev->nic.framing, framing);
		}
	}
	mutex_unlock(&dev->nic.mutex);
	return err;
}

/* A device that moves to another namespace is removed from its clients, and added again. */
static int mrv_client_add(struct ib_device *ibdev)
{
	if (ibdev->ops.driver_id != device_ops.driver_id)
		return -EOPNOTSUPP;
	WRITE_ONCE(mrv_device(ibdev)->leaving, false);
	return 0;
}

static void mrv_client_remove(struct ib_device *ibdev, void *data)
{
	WRITE_ONCE(mrv_device(ibdev)->leaving, true);
	mrn_fail_user_qps(mrv_nic(ibdev));
}

/*
 * Clients hear of a removal in the reverse order of their registration, so this
 * one comes before uverbs, which destroys QPs without a word. A process that
 * waits for a completion then gets a flush instead of waiting for ever.
 */
static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = mrv_client_add,
	.remove = mrv_client_remove,
	.no_kverbs_req = true,
};

/* Makes this module depend on ib_uverbs, whose client is then registered before ours. */
static typeof(ib_copy_qp_attr_to_user) *const uverbs_symbol __used = ib_copy_qp_attr_to_user;

int mrv_init(const struct mrv_admin *with_admin)
{
	admin = with_admin;
	return ib_register_client(&client);
}

void mrv_exit(void)
{
	ib_unregister_client(&client);
}
