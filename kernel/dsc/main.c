// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The module and its PCI driver. */
#include <linux/etherdevice.h>
#include <linux/module.h>
#include <linux/rtnetlink.h>

#include "dsc.h"
#include "release.h"

#define VENDOR_PENSANDO	0x1dd8
#define DEVICE_ETH_PF	0x1002
#define DEVICE_ETH_VF	0x1003

/* Not the driver's id_table: these belong to ionic, until driver_override names us. */
static const struct pci_device_id known_ids[] = {
	{ PCI_DEVICE(VENDOR_PENSANDO, DEVICE_ETH_PF) },
	{ PCI_DEVICE(VENDOR_PENSANDO, DEVICE_ETH_VF) },
	{}
};

/* The registers are in the first memory BAR, and the doorbells in the second. */
static int map_registers(struct mrd_function *fn)
{
	struct pci_dev *pdev = fn->pdev;
	unsigned long bars = pci_select_bars(pdev, IORESOURCE_MEM) & (BIT(PCI_STD_NUM_BARS) - 1);
	int first, err;

	if (hweight_long(bars) < 2)
		return -ENODEV;
	first = __ffs(bars);
	fn->doorbell_bar = __ffs(bars & ~BIT(first));
	if (pci_resource_len(pdev, first) < MRD_REGS_SIZE)
		return -ENODEV;

	err = pcim_enable_device(pdev) ?: pcim_iomap_regions(pdev, BIT(first), KBUILD_MODNAME);
	if (err)
		return err;
	if (!devm_request_mem_region(&pdev->dev, pci_resource_start(pdev, fn->doorbell_bar),
				     pci_resource_len(pdev, fn->doorbell_bar), KBUILD_MODNAME))
		return -EBUSY;
	fn->regs = pcim_iomap_table(pdev)[first];
	return ioread32(fn->regs + MRD_REG_SIGNATURE) == MRD_SIGNATURE ? 0 : -ENODEV;
}

static int alloc_resources(struct mrd_function *fn)
{
	u32 wanted = min3(fn->limits.channels, (u32)netif_get_num_default_rss_queues(),
			  (u32)MRD_MAX_CHANNELS);
	int vectors = pci_alloc_irq_vectors(fn->pdev, 2, 1 + wanted, PCI_IRQ_MSIX);

	if (vectors < 0)
		return vectors;
	fn->channel_count = vectors - 1;
	return mrd_channels_alloc(fn) ?:
	       mrd_memory_alloc(fn, &fn->port_info, MRD_PORT_INFO_SIZE) ?:
	       mrd_memory_alloc(fn, &fn->lif_info, sizeof(struct mrd_lif_info)) ?:
	       mrd_memory_alloc(fn, &fn->rss_table, PAGE_ALIGN(fn->limits.rss_entries ?: 1));
}

static void free_function(struct mrd_function *fn)
{
	cancel_delayed_work_sync(&fn->monitor);
	mrd_memory_free(fn, &fn->rss_table);
	mrd_memory_free(fn, &fn->lif_info);
	mrd_memory_free(fn, &fn->port_info);
	kfree(fn->channels);
	free_netdev(fn->netdev);
}

static int mrd_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct net_device *netdev;
	struct mrd_function *fn;
	int err;

	if (!pci_match_id(known_ids, pdev))
		return -ENODEV;
	/* Virtual functions depend on the driver of their physical one, and we serve none. */
	if (pci_num_vf(pdev))
		return dev_err_probe(&pdev->dev, -EBUSY, "disable its virtual functions first\n");

	netdev = alloc_etherdev_mqs(sizeof(*fn), 1, MRD_MAX_CHANNELS);
	if (!netdev)
		return -ENOMEM;
	SET_NETDEV_DEV(netdev, &pdev->dev);
	fn = netdev_priv(netdev);
	fn->pdev = pdev;
	fn->netdev = netdev;
	fn->tx_ring = MRD_DEFAULT_RING;
	fn->rx_ring = MRD_DEFAULT_RING;
	init_waitqueue_head(&fn->admin_wait);
	mrd_monitor_init(fn);
	pci_set_drvdata(pdev, fn);

	pci_clear_master(pdev);
	err = dma_set_mask_and_coherent(&pdev->dev, DMA_BIT_MASK(MRD_DMA_BITS)) ?:
	      map_registers(fn) ?: mrd_function_identify(fn) ?: alloc_resources(fn) ?:
	      mrd_function_start(fn);
	if (err)
		goto free;
	err = mrd_netdev_setup(fn) ?: register_netdev(netdev);
	if (err)
		goto stop;
	mrd_monitor_wake(fn);
	return 0;

stop:
	mrd_function_stop(fn);
free:
	free_function(fn);
	return err;
}

static void mrd_remove(struct pci_dev *pdev)
{
	struct mrd_function *fn = pci_get_drvdata(pdev);

	unregister_netdev(fn->netdev);
	if (fn->started)
		mrd_function_stop(fn);
	free_function(fn);
}

static void mrd_hold(struct pci_dev *pdev)
{
	struct mrd_function *fn = pci_get_drvdata(pdev);

	rtnl_lock();
	mrd_down(fn);
	if (fn->started)
		mrd_function_stop(fn);
	WRITE_ONCE(fn->held, true);
	rtnl_unlock();
}

static void mrd_let_go(struct pci_dev *pdev)
{
	struct mrd_function *fn = pci_get_drvdata(pdev);

	WRITE_ONCE(fn->held, false);
	mrd_monitor_wake(fn);
}

static const struct pci_error_handlers error_handlers = {
	.reset_prepare = mrd_hold,
	.reset_done = mrd_let_go,
};

static struct pci_driver driver = {
	.name = KBUILD_MODNAME,
	.probe = mrd_probe,
	.remove = mrd_remove,
	.shutdown = mrd_hold,
	.err_handler = &error_handlers,
};

static int __init mrd_init(void)
{
	int err;

	mrv_direct_register(&mrd_direct);
	err = pci_register_driver(&driver);
	if (err)
		mrv_direct_unregister(&mrd_direct);
	return err;
}

static void __exit mrd_exit(void)
{
	pci_unregister_driver(&driver);
	mrv_direct_unregister(&mrd_direct);
}

module_init(mrd_init);
module_exit(mrd_exit);

MODULE_DESCRIPTION("Meta-RoCE on the Ethernet queues of a Pensando DSC");
MODULE_VERSION(METAROCE_RELEASE);
MODULE_LICENSE("Dual BSD/GPL");
